package db

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/internal/sleep"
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
	// announceTimeout is short, because the caller's work is committed and a signal may be lost.
	announceTimeout = 2 * time.Second
)

func (tx *Tx) signal(signal Signal) {
	if !slices.Contains(tx.signals, signal) {
		tx.signals = append(tx.signals, signal)
	}
}

// announce runs after the commit, because a transaction that notifies holds a lock on the whole
// server while it waits for the disk.
func (s *Store) announce(ctx context.Context, signals ...Signal) {
	if len(signals) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	channels := make([]string, len(signals))
	for i, signal := range signals {
		channels[i] = signal.channel()
	}
	const notify = `SELECT pg_notify(channel, signal) FROM unnest($1::text[], $2::text[]) AS s (channel, signal)`
	_, _ = s.pool.Exec(ctx, notify, channels, signals)
}

// Listen passes on every process's signals until ctx ends, and reconnects when it must.
func (s *Store) Listen(ctx context.Context, heard func(Signal)) {
	s.listen(ctx, `LISTEN `+signalChannel+`; LISTEN `+consoleChannel, heard)
}

func (s *Store) listen(ctx context.Context, subscription string, heard func(Signal)) {
	for {
		s.listenUntilCut(ctx, subscription, heard)
		if !sleep.For(ctx, reconnectPause) {
			return
		}
	}
}

func (s *Store) listenUntilCut(ctx context.Context, subscription string, heard func(Signal)) {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	conn, err := s.connector.Connect(ctx, s.pool.Limits)
	if err != nil {
		return
	}
	defer connection.HangUp(ctx, conn)
	if s.subscribe(ctx, conn, subscription) != nil {
		return
	}
	heard(SignalRevoked)
	heard(SignalDue)
	for {
		waiting, cancel := context.WithTimeout(ctx, s.pool.Silence/2)
		notice, err := conn.WaitForNotification(waiting)
		cancel()
		if err == nil {
			heard(Signal(notice.Payload))
		} else if !pgconn.Timeout(err) || s.subscribe(ctx, conn, subscription) != nil {
			return
		}
	}
}

// subscribe may be repeated, and so tells a quiet connection from a dead one, or from one whose server was demoted.
func (s *Store) subscribe(ctx context.Context, conn *pgx.Conn, subscription string) error {
	ctx, cancel := context.WithTimeout(ctx, s.pool.Silence)
	defer cancel()
	var readOnly bool
	if _, err := conn.Exec(ctx, subscription); err != nil {
		return err
	}
	if err := conn.QueryRow(ctx, `SELECT `+isReadOnly).Scan(&readOnly); err != nil || !readOnly {
		return err
	}
	return connection.ErrReadOnly
}
