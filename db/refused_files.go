package db

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/redact"
)

const (
	maxRefusalLength = 1000
	// maxRefusalEvents, in an hour, keeps two boot services that disagree about a file from flooding the history.
	maxRefusalEvents = 10
)

var bootService = model.Actor{Client: "unironic's boot service"}

// refusedFilesOf reads the refusals of a node's boot b and of its plan w, as one object.
const refusedFilesOf = `nullif(coalesce(b.refused_files, '{}') || w.refused_files, '{}')`

// refusedFiles reads such an object into a list, oldest first.
type refusedFiles struct {
	into *[]model.RefusedFile
}

func (c refusedFiles) Scan(src any) error {
	var byName map[string]model.RefusedFile
	err := bestEffort[map[string]model.RefusedFile]{&byName}.Scan(src)
	for name, refused := range byName {
		refused.Name = name
		*c.into = append(*c.into, refused)
	}
	slices.SortFunc(*c.into, func(a, b model.RefusedFile) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Name, b.Name))
	})
	return err
}

// RefusedFiles returns the files of a node's boot and plan that the boot service has refused, and not served since.
func (s *Store) RefusedFiles(ctx context.Context, nodeID int64) (files []model.RefusedFile, err error) {
	const query = `SELECT ` + refusedFilesOf + ` FROM node_work w LEFT JOIN boots b USING (node_id) WHERE node_id = $1`
	err = s.pool.QueryRow(ctx, query, nodeID).Scan(refusedFiles{&files})
	return files, nodeGone(err)
}

// FileOwner is what a file is served for: a node's boot, or else its plan.
type FileOwner struct {
	NodeUUID string
	// BootSecret is empty for a plan's file. It is unknown, and AnyBoot is set, if the boot cannot be decoded.
	BootSecret string
	AnyBoot    bool
}

// RefuseFile notes that a file could not be served. Only the first refusal, until it is served, goes into the history.
func (s *Store) RefuseFile(ctx context.Context, owner FileOwner, name, cause string) error {
	refused := model.RefusedFile{Name: name, Cause: storableText(redact.Text(cause), maxRefusalLength)}
	const change = `refused_files || jsonb_build_object($3::text, jsonb_build_object(
		'cause', $4::text, 'at', coalesce(refused_files->$3->'at', to_jsonb(now()))))`
	reason := bootService.Because(string(model.ProblemFileRefused), refused.String()).As(model.Warning)
	return s.changeRefusals(ctx, owner, name, false, reason, change, refused.Cause)
}

// ServeFile takes a file's refusal back.
func (s *Store) ServeFile(ctx context.Context, owner FileOwner, name string) error {
	reason := bootService.Because("boot_file_served", fmt.Sprintf("The boot service serves the %s again.", name))
	return s.changeRefusals(ctx, owner, name, true, reason, `refused_files - $3::text`)
}

// changeRefusals records the reason only if the file was refused before, or was not, as newsIfRefused says.
func (s *Store) changeRefusals(
	ctx context.Context, owner FileOwner, name string, newsIfRefused bool, reason model.Reason, change string, more ...any,
) error {
	table, isOwner := "boots", `($2::bytea IS NULL OR secret_hash = $2)`
	var hash []byte
	if owner.BootSecret != "" {
		hash = secretHash(owner.BootSecret)
	} else if !owner.AnyBoot {
		table, isOwner = "node_work", `$2::bytea IS NULL AND plan IS NOT NULL`
	}
	// The node's lock keeps the row as the subquery sees it.
	update := `
		UPDATE ` + table + ` SET refused_files = ` + change + ` WHERE node_id = $1 AND ` + isOwner + `
		RETURNING (SELECT refused_files ? $3 FROM ` + table + ` WHERE node_id = $1),
			(SELECT count(*) FROM node_history WHERE node_id = $1 AND created_at > now() - interval '1 hour'
				AND reason->>'code' IN ('boot_file_refused', 'boot_file_served'))`
	type before struct {
		Refused bool
		Events  int
	}
	var isNews bool
	found, err := s.BareNodeByUUID(ctx, owner.NodeUUID)
	if err == nil {
		err = s.InTx(ctx, func(tx *Tx) error {
			node, err := tx.LockNode(ctx, found.ID)
			if err != nil {
				return err
			}
			rows, err := collect(ctx, tx.conn, pgx.RowToStructByPos[before], update,
				append([]any{node.ID, hash, name}, more...)...)
			isNews = len(rows) > 0 && rows[0].Refused == newsIfRefused
			if !isNews {
				return err
			} else if rows[0].Events >= maxRefusalEvents {
				return exec(ctx, tx.conn, suspectNode, node.ID) // As the event would have done.
			}
			return tx.Record(ctx, node, EventProvisioning, reason)
		})
	}
	// The plan may prepare its boot again. In a transaction of its own, since a conductor locks the lease first.
	if err == nil && isNews && !newsIfRefused {
		err = s.InTx(ctx, func(tx *Tx) error { return tx.Wake(ctx, found.ID) })
	}
	if model.Refused(err, model.NotFound) {
		return nil
	}
	return err
}
