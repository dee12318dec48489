package console

import (
	"context"
	"errors"
	"time"

	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/sleep"
)

const (
	// closeTimeout bounds each of the two things that a stopping conductor waits for: a login's answer, and the last
	// writes.
	closeTimeout = time.Second
	// typingTime is how long input may keep a console open after its last viewer has left.
	typingTime = 30 * time.Second
)

// session is the work on one node's console under one lease. It has one link with the BMC after another.
type session struct {
	keeper *Keeper
	lease  db.ConsoleLease
	output *output
	stop   context.CancelFunc
	// news has the latest reading of the database, and typed says that there may be input.
	news  chan db.HeldConsole
	typed chan struct{}

	// The rest belongs to run.
	held      db.HeldConsole
	recording int64
	wantedAt  time.Time
	link      *link
	retries
	// checkedAt is when the node was last read, and secrets are what it had. tokens are as of the last failure.
	checkedAt       time.Time
	secrets, tokens []string
	nodeUUID        string
	// former is a session of ours that the BMC may still have, since it was not closed.
	former   string
	formerAt time.Time
	// gap says why output may be missing, until the output has a note of it.
	gap string
	// status is the truth. published is what viewers know, and noted what the recording does.
	status, published, noted model.ConsoleStatus
	trouble                  string
}

func newSession(k *Keeper, held db.HeldConsole, o *output) *session {
	s := &session{
		keeper: k, lease: held.ConsoleLease, held: held, recording: o.recording, status: connecting,
		published: connecting, noted: connecting, former: held.BMCSession, formerAt: time.Now(),
		retries: retries{edits: held.Edits},
		output:  o,
		news:    make(chan db.HeldConsole, 1), typed: make(chan struct{}, 1),
	}
	s.output.hide(k.Secrets)
	if held.WasConnected || held.Position > 0 {
		s.noteGap("Conductor " + k.name + " took the console over.")
	}
	return s
}

// tell replaces any news that run has not read. Only the keeper's loop calls it.
func (s *session) tell(held db.HeldConsole) {
	select {
	case <-s.news:
	default:
	}
	s.news <- held
	s.output.setWatched(held.Watched)
	sleep.Nudge(s.keeper.printed[held.Watched])
	if held.HasInput {
		sleep.Nudge(s.typed)
	}
}

func (s *session) print(output []byte) { sleep.Nudge(s.keeper.printed[s.output.add(output)]) }

func (s *session) noteGap(why string) { s.gap, s.trouble = why, why }

// run ends when the console is released, or ctx ends. News comes every second, so whatever fails is tried again.
func (s *session) run(ctx context.Context) {
	for {
		var opened, lost <-chan error
		if s.link != nil && s.link.liveSince.IsZero() {
			opened = s.link.opened
		} else if s.link != nil {
			lost = s.link.lost
		}
		select {
		case <-ctx.Done():
			s.handOver(context.WithoutCancel(ctx))
			return
		case s.held = <-s.news:
		case err := <-opened:
			s.attemptEnded(ctx, err)
		case err := <-lost:
			s.linkLost(ctx, err)
		}
		var released bool
		err := recovering(func() (err error) {
			released, err = s.settle(ctx)
			return err
		})
		switch {
		case released:
			return
		case errors.Is(err, db.ErrLeaseLost):
			s.stop()
		case err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrConsoleChanged) &&
			!model.Refused(err, model.Unavailable) && !model.Refused(err, model.NotFound):
			s.keeper.log.Warn().Err(err).Str("node", s.nodeUUID).Msg("could not keep a console; trying again")
		}
	}
}

// settle makes the link, the recordings and the status what the last news asks for.
func (s *session) settle(ctx context.Context) (released bool, err error) {
	if !s.held.InGroup {
		s.stop()
		return false, nil
	}
	wanted := s.isWanted()
	// A login under way is heard out. Otherwise clients that come and go could repeat a refused one.
	unused := !wanted && s.link != nil && !s.link.liveSince.IsZero()
	if unused {
		if withdrawn, err := s.keeper.store.WithdrawConsole(ctx, s.held); !withdrawn {
			return false, err
		}
	}
	if unused || s.link != nil && s.link.edits != s.held.Edits {
		s.closeLink()
		s.status = connecting
	}
	if s.edits != s.held.Edits {
		s.retries, s.former, s.status = retries{edits: s.held.Edits}, "", connecting
		s.noteGap("The node's BMC or its credentials were changed.")
	}
	if err := s.keeper.storeRefusal(ctx, s.lease.NodeID); err != nil {
		return false, err
	}
	if err := s.switchRecording(ctx); err != nil {
		return false, err
	}
	switch {
	case !wanted && s.link == nil:
		return s.keeper.store.ReleaseConsole(ctx, s.held)
	case s.link == nil:
		err = s.connect(ctx)
	case s.held.Watched && !s.link.liveSince.IsZero() || s.checkedAt.IsZero():
		err = s.recheck(ctx)
	}
	return false, errors.Join(err, s.publish(ctx))
}

func (s *session) isWanted() bool {
	if s.held.Watched || s.held.Recording != 0 {
		s.wantedAt = time.Now()
		return true
	}
	return s.link != nil && (s.held.HasInput || s.link.typing.Load()) && time.Since(s.wantedAt) < typingTime
}

// switchRecording completes the recordings that have ended, and sends output to the one that runs.
func (s *session) switchRecording(ctx context.Context) error {
	if s.recording == s.held.Recording && !s.held.HasEnded {
		return nil
	}
	if err := s.keeper.flush(ctx, s.output, s.held.Recording); err != nil {
		return err
	}
	if s.recording != s.held.Recording {
		s.recording, s.noted, s.trouble, s.checkedAt = s.held.Recording, connecting, "", time.Time{}
		s.retryAt = time.Time{} // The machine is about to boot.
	}
	if !s.held.HasEnded {
		return nil
	}
	return s.keeper.store.KeepRecordings(ctx, s.lease.NodeID)
}

// publish tells the viewers and the recording of the status.
func (s *session) publish(ctx context.Context) error {
	live := s.status.State == model.ConsoleLive
	if fresh := live && s.link.connection.Load() == 0; fresh || s.status != s.published {
		bmcSession := s.former
		if live {
			bmcSession = s.link.bmcSession
		}
		connection, err := s.keeper.store.SetConsoleStatus(ctx, s.lease, s.status, fresh, bmcSession)
		if err != nil {
			return err
		}
		if s.published = s.status; fresh {
			s.link.connection.Store(connection)
			sleep.Nudge(s.typed)
		}
	}
	if s.recording == 0 || s.status == s.noted && s.trouble == "" {
		return nil
	}
	if !live && s.status != connecting {
		s.trouble = s.status.Reason
	}
	err := s.keeper.store.NoteRecordingStatus(ctx, s.lease.NodeID, s.recording, live, s.trouble)
	if err == nil {
		s.noted, s.trouble = s.status, ""
	}
	return err
}

func (s *session) closeLink() {
	s.link.close()
	if !s.link.liveSince.IsZero() {
		s.keeper.Observer.ConsoleClosed()
	}
	s.link = nil
}

// handOver closes the session with the BMC before another conductor may open one.
func (s *session) handOver(ctx context.Context) {
	if l := s.link; l != nil && l.liveSince.IsZero() {
		select {
		case err := <-l.opened:
			if errors.Is(err, drivers.ErrCredentials) {
				s.keeper.noteRefusal(s.lease.NodeID, l.edits, s.statusOf(err).Reason)
			}
		case <-time.After(closeTimeout):
		}
	}
	if s.link != nil {
		s.closeLink()
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	// If these fail, the database is away or the node is gone. The lease ends with the conductor's registration.
	_ = s.keeper.storeRefusal(ctx, s.lease.NodeID)
	if s.keeper.flush(ctx, s.output, s.recording) != nil {
		s.keeper.strand(s.output)
	}
	_ = s.keeper.store.HandConsoleOver(ctx, s.lease)
}
