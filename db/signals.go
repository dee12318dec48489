package db

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Signal is a hint to look at the database now. One may be lost, so whoever listens also polls.
type Signal string

const (
	// SignalDue says that some node has work to do.
	SignalDue Signal = "due"
	// SignalRevoked says that some lease is no longer good.
	SignalRevoked Signal = "revoked"

	signalChannel  = "unironic"
	reconnectPause = 250 * time.Millisecond
)

func (tx *Tx) signal(signal Signal) {
	if !slices.Contains(tx.signals, signal) {
		tx.signals = append(tx.signals, signal)
	}
}

// announce runs after the commit, because a transaction that notifies holds a lock on the whole
// server while it waits for the disk.
func (s *Store) announce(ctx context.Context, signals ...Signal) {
	for _, signal := range signals {
		_, _ = s.pool.Exec(ctx, `SELECT pg_notify($1, $2)`, signalChannel, signal)
	}
}

// Listen passes on every process's signals until ctx ends, and reconnects when it must.
func (s *Store) Listen(ctx context.Context, heard func(Signal)) {
	for {
		s.listenUntilCut(ctx, heard)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
		}
	}
}

func (s *Store) listenUntilCut(ctx context.Context, heard func(Signal)) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, `LISTEN `+signalChannel); err != nil {
		return
	}
	heard(SignalRevoked)
	heard(SignalDue)
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			// Whatever cut this connection has most likely cut the pool's too.
			s.pool.Reset()
			return
		}
		heard(Signal(notice.Payload))
	}
}
