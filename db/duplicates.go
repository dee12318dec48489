package db

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// maxSharersOfAUUID bounds the search. A UUID that this many other nodes have is a placeholder.
const maxSharersOfAUUID = 8

// DuplicateNodes returns the other nodes that stand for the same physical machine.
func (tx *Tx) DuplicateNodes(ctx context.Context, node *model.Node) ([]*model.Node, error) {
	if len(node.MachineIdentities) == 0 {
		return nil, nil
	}
	// Held to the commit, so that when two duplicates are asked at once the second sees the first one's state.
	const lock = `
		SELECT pg_advisory_xact_lock(key)
		FROM (SELECT hashtextextended(system, 0) AS key FROM unnest($1::text[]) AS system ORDER BY 1) AS keys`
	if err := exec(ctx, tx.conn, lock, append(node.Addresses(), node.UUIDIdentities()...)); err != nil {
		return nil, err
	}
	return tx.store.duplicatesOf(ctx, tx.conn, node)
}

// KnownDuplicates is DuplicateNodes without its locks.
func (tx *Tx) KnownDuplicates(ctx context.Context, node *model.Node) ([]*model.Node, error) {
	return tx.store.duplicatesOf(ctx, tx.conn, node)
}

func (s *Store) duplicatesOf(ctx context.Context, q querier, node *model.Node) ([]*model.Node, error) {
	// OFFSET keeps the planner from walking the whole table in the hope of reaching the limit early. The subqueries hide
	// the number of spellings, since it expects each to match one node in 200.
	related := `n.id = ANY (ARRAY(
		SELECT id FROM nodes WHERE systems && (SELECT $2::text[]) AND id <> $1 UNION
		(SELECT id FROM (SELECT id FROM nodes WHERE systems && (SELECT $3::text[]) AND id <> $1 OFFSET 0) AS sharers
		LIMIT ` + strconv.Itoa(maxSharersOfAUUID) + `)))`
	others, err := s.nodesWhere(ctx, q, related, node.ID, node.AddressSpellings(), node.UUIDIdentities())
	if err != nil {
		return nil, err
	}
	sharers := slices.DeleteFunc(slices.Clone(others), func(other *model.Node) bool { return !node.SameUUID(other) })
	uuidIsReal := len(sharers) > 0 && len(sharers) < maxSharersOfAUUID
	if uuidIsReal {
		sharers = append(sharers, node)
		macs, err := inventoryMACs(ctx, q, sharers)
		if err != nil {
			return nil, err
		}
		uuidIsReal = model.OneMachine(sharers, macs)
	}
	return slices.DeleteFunc(others, func(other *model.Node) bool {
		return !node.SameAddress(other) && (!uuidIsReal || !node.SameUUID(other))
	}), nil
}

// inventoryMACs returns, by node ID, the MAC addresses that inspection found.
func inventoryMACs(ctx context.Context, q querier, nodes []*model.Node) (map[int64][]string, error) {
	var ids []int64
	for _, node := range nodes {
		ids = append(ids, node.ID)
	}
	type row struct {
		NodeID  int64
		Content []byte
	}
	rows, err := collect(ctx, q, pgx.RowToStructByPos[row],
		`SELECT node_id, content FROM node_facts WHERE node_id = ANY ($1) AND kind = $2`, ids, model.FactInventory)
	macs := map[int64][]string{}
	for _, row := range rows {
		var report struct {
			Inventory struct {
				Interfaces []struct {
					MAC string `json:"mac_address"`
				} `json:"interfaces"`
			} `json:"inventory"`
		}
		_ = json.Unmarshal(row.Content, &report) // An inventory of another shape proves nothing.
		for _, nic := range report.Inventory.Interfaces {
			if nic.MAC != "" {
				macs[row.NodeID] = append(macs[row.NodeID], strings.ToLower(nic.MAC))
			}
		}
	}
	return macs, err
}
