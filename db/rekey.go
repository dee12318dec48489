package db

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"unironic/db/seal"
)

// sealedColumns lists, by table, every column that holds a value of package seal.
var sealedColumns = map[string][]string{
	"agent_logs":           {"content"},
	"boot_drive_parts":     {"content"},
	"boots":                {"secret", "record", "token"},
	"calls":                {"request", "reply"},
	"config_drives":        {"content"},
	"console_input":        {"content"},
	"console_output":       {"content"},
	"console_recordings":   {"content"},
	"console_tokens":       {"secret", "token"},
	"deploy_templates":     {"steps"},
	"failed_requests":      {"request"},
	"inspection_rules":     {"conditions", "actions"},
	"key_check":            {"sealed"},
	"node_work":            {"plan"},
	"nodes":                {"driver_info", "instance_info"},
	"retained_boots":       {"secret", "record"},
	"retained_drive_parts": {"content"},
	"rollouts":             {"steps"},
	"runbooks":             {"steps"},
	"uptime":               {"peer_key"},
	"volume_targets":       {"properties"},
	"webhook_secret":       {"secret"},
}

// Rekey seals every secret with the new key, all or none, and returns how many there are. A value
// may be unsealed or under either key, so a second run does no harm. One that neither key opens is left as it is.
// The old key may be nil.
func Rekey(ctx context.Context, url string, oldKey, newKey *seal.Key) (count int, err error) {
	if err := Migrate(ctx, url); err != nil {
		return 0, err
	}
	err = withExclusiveAccess(ctx, url, func(tx pgx.Tx) error {
		if err := rememberKey(ctx, tx, newKey); err != nil {
			return err
		}
		for table, columns := range sealedColumns {
			for _, column := range columns {
				resealed, err := reseal(ctx, tx, table, column, oldKey, newKey)
				if err != nil {
					return fmt.Errorf("nothing was changed: %s.%s: %w", table, column, err)
				}
				count += resealed
			}
		}
		return nil
	})
	return count, err
}

// reseal takes one value at a time, since a config drive may be 64 MiB.
func reseal(ctx context.Context, tx pgx.Tx, table, column string, oldKey, newKey *seal.Key) (int, error) {
	if err := exec(ctx, tx, `LOCK TABLE `+table+` IN EXCLUSIVE MODE`); err != nil {
		return 0, err
	}
	rows, err := collect(ctx, tx, pgx.RowTo[string], `SELECT ctid::text FROM `+table+` WHERE `+column+` IS NOT NULL`)
	if err != nil {
		return 0, err
	}
	resealed := 0
	for _, row := range rows {
		var sealed []byte
		if err := tx.QueryRow(ctx, `SELECT `+column+` FROM `+table+` WHERE ctid = $1::text::tid`,
			row).Scan(&sealed); err != nil {
			return 0, err
		}
		plain, err := oldKey.Open(sealed)
		if errors.Is(err, seal.ErrWrongKey) {
			plain, err = newKey.Open(sealed)
		}
		// The key check tells a wrong key. Any other such value is damaged, and must not keep the rest under the old key.
		if err != nil && table == "key_check" {
			return 0, err
		} else if err != nil {
			continue
		}
		resealed++
		if err := exec(ctx, tx, `UPDATE `+table+` SET `+column+` = $2 WHERE ctid = $1::text::tid`, row,
			newKey.Seal(plain)); err != nil {
			return 0, err
		}
	}
	return resealed, nil
}
