package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/model"
	"unironic/db/seal"
)

// sealedColumns lists, by table, every column that holds a value of package seal.
var sealedColumns = map[string][]string{
	"boots":            {"secret", "record", "token"},
	"calls":            {"request", "reply"},
	"config_drives":    {"content"},
	"deploy_templates": {"steps"},
	"inspection_rules": {"conditions", "actions"},
	"key_check":        {"sealed"},
	"node_work":        {"plan"},
	"nodes":            {"driver_info", "instance_info"},
	"runbooks":         {"steps"},
	"volume_targets":   {"properties"},
}

// partingTime is how long the connections of a process that has just stopped may linger.
const partingTime = 2 * time.Second

// Rekey seals every secret with the new key, all or none, and returns how many there are. A value
// may be unsealed or under either key, so a second run does no harm. The old key may be nil.
func Rekey(ctx context.Context, url string, oldKey, newKey *seal.Key) (count int, err error) {
	if err := Migrate(ctx, url); err != nil {
		return 0, err
	}
	err = alone(ctx, url, func(tx pgx.Tx) error {
		const remember = `INSERT INTO key_check (sealed) VALUES ($1) ON CONFLICT DO NOTHING`
		if err := exec(ctx, tx, remember, newKey.Seal([]byte(keyCheckText))); err != nil {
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
	for _, row := range rows {
		var sealed []byte
		if err := tx.QueryRow(ctx, `SELECT `+column+` FROM `+table+` WHERE ctid = $1::text::tid`, row).Scan(&sealed); err != nil {
			return 0, err
		}
		plain, err := oldKey.Open(sealed)
		if errors.Is(err, seal.ErrWrongKey) {
			plain, err = newKey.Open(sealed)
		}
		if err != nil {
			return 0, err
		}
		if err := exec(ctx, tx, `UPDATE `+table+` SET `+column+` = $2 WHERE ctid = $1::text::tid`, row, newKey.Seal(plain)); err != nil {
			return 0, err
		}
	}
	return len(rows), nil
}

func withConnection(ctx context.Context, url string, do func(*pgx.Conn) error) error {
	config, err := parseURL(url)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	return do(conn)
}

// alone runs a transaction while no process is connected. One that starts meanwhile waits at its
// check of the key.
func alone(ctx context.Context, url string, do func(pgx.Tx) error) error {
	const others = `
		SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()`
	return withConnection(ctx, url, func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if err := exec(ctx, tx, `LOCK TABLE key_check`); err != nil {
				return err
			}
			for giveUp := time.Now().Add(partingTime); ; time.Sleep(partingTime / 20) {
				var count int
				if err := errors.Join(exec(ctx, tx, `SELECT pg_stat_clear_snapshot()`), tx.QueryRow(ctx, others).Scan(&count)); err != nil {
					return err
				}
				if count == 0 {
					return do(tx)
				}
				if time.Now().After(giveUp) {
					return fmt.Errorf("the database has %d other connections of this user: stop every unironic process first", count)
				}
			}
		})
	})
}

// RestoreMark is the statement that marks a database as older than the machines that it describes.
const RestoreMark = `CREATE TABLE IF NOT EXISTS restored_from_backup ()`

// MarkRestored runs RestoreMark on a database that no process is using.
func MarkRestored(ctx context.Context, url string) error {
	return alone(ctx, url, func(tx pgx.Tx) error { return exec(ctx, tx, RestoreMark) })
}

// HasSchema reports whether the database has unironic's tables.
func HasSchema(ctx context.Context, url string) (has bool, err error) {
	err = withConnection(ctx, url, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT to_regclass('nodes') IS NOT NULL`).Scan(&has)
	})
	return has, err
}

// SettleRestore takes the mark off a restored database, and with it all that could still move a
// machine: each plan has failed and has no step left. It returns how many did. A plan on hold
// stays, since it goes on only when asked to.
func (s *Store) SettleRestore(ctx context.Context) (failed int, err error) {
	var marked bool
	if err := s.pool.QueryRow(ctx, `SELECT to_regclass('restored_from_backup') IS NOT NULL`).Scan(&marked); err != nil || !marked {
		return 0, translate(err)
	}
	err = s.InTx(ctx, func(tx *Tx) error {
		for _, statement := range []string{
			`DROP TABLE restored_from_backup`,
			`DELETE FROM calls`,
			`UPDATE conductors SET expires_at = least(expires_at, now())`,
			`UPDATE node_work SET holder = NULL, epoch = epoch + 1 WHERE holder IS NOT NULL`,
			`DELETE FROM boots WHERE runs_agent AND node_id IN (SELECT node_id FROM node_work WHERE plan IS NULL)`,
		} {
			if err := exec(ctx, tx.conn, statement); err != nil {
				return err
			}
		}
		nodeIDs, err := collect(ctx, tx.conn, pgx.RowTo[int64], `SELECT node_id FROM node_work WHERE plan IS NOT NULL ORDER BY 1`)
		for _, nodeID := range nodeIDs {
			if gaveUp, err := tx.giveUpRestoredPlan(ctx, nodeID); err != nil {
				return err
			} else if gaveUp {
				failed++
			}
		}
		return err
	})
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == "42P01" {
		return 0, nil // a process that started beside this one took the mark off
	}
	return failed, err
}

func (tx *Tx) giveUpRestoredPlan(ctx context.Context, nodeID int64) (gaveUp bool, err error) {
	node, err := tx.LockNode(ctx, nodeID)
	if err != nil {
		return false, err
	}
	first, err := tx.Plan(ctx, nodeID)
	if err != nil {
		return false, err
	}
	held := node.State == model.CleanHold || node.State == model.DeployHold || node.State == model.ServiceHold
	for plan := first; plan != nil && (plan.Aside() || !held); plan = plan.Suspended {
		if plan.Failure == nil {
			plan.Failure = &model.PlanFailure{Reason: model.Actor{Client: "unironic restore"}.Because("restored",
				"The database was restored from a backup made during "+plan.Purpose+
					", so that was given up without touching the machine. Check the machine's state and ask again.").As(model.Failure)}
		}
		plan.Steps, plan.Next, plan.Interrupt, plan.Due, gaveUp = nil, 0, nil, tx.now, true
	}
	if !gaveUp {
		return false, nil
	}
	if !held {
		// The boot service may be up long before a conductor is.
		if err := exec(ctx, tx.conn, `DELETE FROM boots WHERE node_id = $1 AND runs_agent`, nodeID); err != nil {
			return false, err
		}
	}
	return true, tx.TakeOver(ctx, nodeID, first)
}
