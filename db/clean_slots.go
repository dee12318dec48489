package db

import "context"

// cleanSlotLock is the advisory lock under which slots are counted.
const cleanSlotLock = 0x756e69636c65616e

// TakeCleanSlot gives a locked node one of the slots for cleaning, or puts it in the queue.
func (tx *Tx) TakeCleanSlot(ctx context.Context, nodeID int64, slots int) (bool, error) {
	if err := exec(ctx, tx.conn, `SELECT pg_advisory_xact_lock($1)`, int64(cleanSlotLock)); err != nil {
		return false, err
	}
	const take = `
		UPDATE node_work SET clean_slot = CASE
			WHEN clean_slot = 'held' OR (SELECT count(*) FROM node_work WHERE clean_slot = 'held') < $2 THEN 'held'
			ELSE 'queued' END,
			queued_at = CASE WHEN clean_slot IS NULL THEN now() ELSE queued_at END
		WHERE node_id = $1 RETURNING clean_slot = 'held'`
	var taken bool
	err := tx.conn.QueryRow(ctx, take, nodeID, slots).Scan(&taken)
	return taken, nodeGone(err)
}

// FreeCleanSlot takes a locked node out of its slot or the queue, and wakes the next in line.
func (tx *Tx) FreeCleanSlot(ctx context.Context, nodeID int64) error {
	const update = `UPDATE node_work SET clean_slot = NULL WHERE node_id = $1 AND clean_slot IS NOT NULL`
	tag, err := tx.conn.Exec(ctx, update, nodeID)
	if err != nil || tag.RowsAffected() == 0 {
		return translate(err)
	}
	tx.signal(SignalDue)
	const wakeNext = `
		UPDATE node_work SET due_at = now(), wakes = wakes + 1 WHERE node_id = (
			SELECT node_id FROM node_work WHERE clean_slot = 'queued' AND due_at > now()
			ORDER BY queued_at LIMIT 1 FOR UPDATE SKIP LOCKED)`
	return exec(ctx, tx.conn, wakeNext)
}
