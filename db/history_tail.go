package db

import (
	"context"
	"slices"

	"unironic/db/model"
	"unironic/internal/budget"
)

// HistoryTail reads every node's events as they commit, in the order of their ids, and skips none.
//
// An id is drawn before its transaction commits, so a gap in the ids may fill later, or never. A transaction that has
// drawn one holds a lock on the table until it ends. So the tail stops at a gap, notes which transactions hold that
// lock, and steps over the gap once they have all ended. Writers do nothing for this.
//
// It is not safe for concurrent use.
type HistoryTail struct {
	store *Store
	// head is the last id read. Until started is set, the tail is still looking for the end of the history.
	head    int64
	started bool
	// settled is an id up to which every event has committed or never will.
	settled int64
	// Once all the writers have ended, doubtful is settled.
	doubtful int64
	writers  []string
}

// TailHistory returns a tail that will start at the history's end.
func (s *Store) TailHistory() *HistoryTail { return &HistoryTail{store: s} }

// Head returns an id up to which the history is complete and has been read. There is none until Next
// has found the end.
func (t *HistoryTail) Head() (id int64, known bool) { return t.head, t.started }

// Next returns up to limit events after the head, and moves it. It does not wait for any.
func (t *HistoryTail) Next(ctx context.Context, limit int) ([]*model.Event, error) {
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	if !t.started {
		return nil, t.findEnd(ctx)
	}
	events, err := t.store.eventsWhere(ctx, limit, Condition{"n.id > ?", []any{t.head}})
	if err != nil {
		return nil, err
	}
	head := t.head
	for i, event := range events {
		if event.ID-1 > max(head, t.settled) {
			if err := t.doubt(ctx, events[len(events)-1].ID); err != nil {
				return nil, err
			}
			events = events[:i]
			break
		}
		head = event.ID
	}
	t.head = head
	return events, nil
}

func (t *HistoryTail) findEnd(ctx context.Context) error {
	if t.doubtful == 0 {
		last, err := t.store.LastEventID(ctx)
		if err == nil {
			err = t.doubt(ctx, last)
		}
		if err != nil {
			return err
		}
	}
	if len(t.writers) == 0 {
		t.head, t.settled, t.started = t.doubtful, t.doubtful, true
	}
	return nil
}

// doubt starts to settle the ids up to one that has been drawn, unless earlier ones are being settled.
func (t *HistoryTail) doubt(ctx context.Context, id int64) error {
	if len(t.writers) > 0 {
		return nil
	}
	writers, err := t.store.historyWriters(ctx)
	if err == nil {
		t.doubtful, t.writers = id, writers
	}
	return err
}

func (t *HistoryTail) settle(ctx context.Context) error {
	if len(t.writers) > 0 {
		writing, err := t.store.historyWriters(ctx)
		if err != nil {
			return err
		}
		t.writers = slices.DeleteFunc(t.writers, func(writer string) bool { return !slices.Contains(writing, writer) })
	}
	if len(t.writers) == 0 {
		t.settled = t.doubtful
	}
	return nil
}

func (s *Store) historyWriters(ctx context.Context) (transactions []string, err error) {
	const list = `
		SELECT ARRAY(SELECT virtualtransaction FROM pg_locks
			WHERE relation = 'node_history'::regclass AND mode = 'RowExclusiveLock'
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`
	err = s.pool.QueryRow(ctx, list).Scan(&transactions)
	return transactions, translate(err)
}

// LastEventID returns the highest id drawn so far, or 0. Its event may be uncommitted, or pruned.
func (s *Store) LastEventID(ctx context.Context) (id int64, err error) {
	const query = `SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM node_history_id_seq`
	err = s.pool.QueryRow(ctx, query).Scan(&id)
	return id, translate(err)
}

// EventsBetween returns the first events of any node after one id and up to another.
func (s *Store) EventsBetween(ctx context.Context, after, upTo int64, limit int) ([]*model.Event, error) {
	return s.eventsWhere(ctx, limit, Condition{"n.id > ? AND n.id <= ?", []any{after, upTo}})
}

func (s *Store) eventsWhere(ctx context.Context, limit int, condition Condition) ([]*model.Event, error) {
	ctx = budget.With(ctx, nil) // A stream lasts for hours, so nothing may add up in its hold.
	events, err := History.List(ctx, s, Page{Limit: limit}, condition)
	if err == nil {
		err = s.redactEvents(ctx, events)
	}
	if err != nil {
		return nil, err
	}
	return events, nil
}
