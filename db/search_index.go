package db

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"unironic/db/connection"
	"unironic/db/model"
)

// A transaction indexes a few nodes, and leaves huge values unread, so that no client can make it outlast its deadline.
const (
	indexBatch    = 40
	largestObject = 64 << 10
	largestFacts  = 2 << 20
)

// Indexer makes a node's entries in the search index: one at least.
type Indexer func(*model.SearchSources) []model.SearchEntry

// UpdateSearchIndex indexes the nodes that triggers have queued. When it returns without an error, the index has every
// change that was committed before the call. If it is cut short, what it has done stays.
func (s *Store) UpdateSearchIndex(ctx context.Context, index Indexer) error {
	const next = `
		SELECT DISTINCT node_id FROM node_search_queue WHERE node_id > $1 ORDER BY node_id LIMIT $2`
	for last := int64(0); ; {
		ids, err := collect(ctx, s.pool, pgx.RowTo[int64], next, last, indexBatch)
		if len(ids) == 0 {
			return err
		}
		if err := s.indexNodes(ctx, ids, index); err != nil || len(ids) < indexBatch {
			return err
		}
		last = ids[len(ids)-1]
	}
}

// QueueUnsignedNodes has the nodes indexed again that an older process has indexed. Searches are slower until then.
func (s *Store) QueueUnsignedNodes(ctx context.Context) error {
	return exec(ctx, s.pool, `INSERT INTO node_search_queue SELECT node_id FROM node_search_signatures WHERE signature = ~0::bit(512)`)
}

// indexNodes takes nodes off the queue before it reads them, so a change that it does not see stays queued. The commit
// is neither marked nor waited for: if it is lost, the queue is back too.
func (s *Store) indexNodes(ctx context.Context, ids []int64, index Indexer) error {
	// The callers of one process wait here, without a connection.
	s.indexing.Lock()
	defer s.indexing.Unlock()
	return translate(s.pool.InTransaction(ctx, func(tx *connection.Transaction) error {
		// One at a time, or older entries could overwrite newer ones.
		const begin = `SELECT set_config('synchronous_commit', 'off', true), set_config('unironic.signs', 'on', true),
			pg_advisory_xact_lock('node_search'::regclass::oid::bigint)`
		if err := exec(ctx, tx, begin); err != nil {
			return err
		}
		const take = `
			WITH taken AS (DELETE FROM node_search_queue WHERE node_id = ANY ($1) RETURNING node_id),
			outdated AS (DELETE FROM node_search WHERE node_id = ANY (ARRAY(SELECT node_id FROM taken))),
			unsigned AS (DELETE FROM node_search_signatures WHERE node_id = ANY (ARRAY(SELECT node_id FROM taken)))
			SELECT DISTINCT node_id FROM taken`
		taken, err := collect(ctx, tx, pgx.RowTo[int64], take, ids)
		if len(taken) == 0 {
			return err
		}
		entries, err := collect(ctx, tx, func(row pgx.CollectableRow) ([]model.SearchEntry, error) {
			sources, err := s.scanSearchSources(row)
			return index(sources), err
		}, selectSearchSources, taken)
		if len(entries) == 0 {
			return err
		}
		encoded, err := json.Marshal(slices.Concat(entries...))
		if err != nil {
			return fmt.Errorf("encode entries of the search index: %w", err)
		}
		indexed, signatures := make([]int64, len(entries)), make([]pgtype.Bits, len(entries))
		for i, ofNode := range entries {
			indexed[i], signatures[i] = ofNode[0].NodeID, new(signatureOf(ofNode)).bits()
		}
		const insert = `
			WITH signed AS (INSERT INTO node_search_signatures SELECT * FROM unnest($2::bigint[], $3::bit(512)[]))
			INSERT INTO node_search SELECT * FROM jsonb_populate_recordset(NULL::node_search, $1)`
		return exec(ctx, tx, insert, encoded, indexed, signatures)
	}))
}

var selectSearchSources = func() string {
	facts := func(kind model.FactKind) string {
		return fmt.Sprintf(`(SELECT content FROM node_facts
			WHERE node_id = n.id AND kind = '%s' AND octet_length(content::text) <= %d)`, kind, largestFacts)
	}
	return fmt.Sprintf(`
		SELECT n.id, n.uuid, n.name, n.lessee, n.instance_uuid, n.driver, n.learned,
			CASE WHEN octet_length(n.driver_info) <= %[1]d THEN n.driver_info END,
			CASE WHEN octet_length(n.instance_info) <= %[1]d THEN n.instance_info END,
			CASE WHEN octet_length(n.properties::text) <= %[1]d THEN n.properties END,
			CASE WHEN octet_length(n.extra::text) <= %[1]d THEN n.extra END,
			ARRAY(SELECT address FROM ports WHERE node_id = n.id
				UNION SELECT address FROM portgroups WHERE node_id = n.id AND address IS NOT NULL ORDER BY 1),
			%s, %s, %s
		FROM nodes n WHERE n.id = ANY ($1)`,
		largestObject, facts(model.FactInventory), facts(model.FactFirmware), facts(model.FactBIOS))
}()

// scanSearchSources leaves out what cannot be decoded, so that one damaged node does not stop every search.
func (s *Store) scanSearchSources(row pgx.Row) (*model.SearchSources, error) {
	sources := &model.SearchSources{}
	n := &sources.Node
	plain := func(into *model.Object) objectOrStandIn { return objectOrStandIn{objectColumn{object: into}, into} }
	err := row.Scan(&n.ID, &n.UUID, &n.Name, &n.Lessee, &n.InstanceUUID, &n.Driver, bestEffort[model.Learned]{&n.Learned},
		s.sealedOrStandIn(&n.DriverInfo), s.sealedOrStandIn(&n.InstanceInfo), plain(&n.Properties), plain(&n.Extra),
		&sources.MACs, (*[]byte)(&sources.Inventory), (*[]byte)(&sources.Firmware), (*[]byte)(&sources.BIOS))
	delete(n.Properties, model.UnreadableKey)
	delete(n.Extra, model.UnreadableKey)
	return sources, err
}
