package console

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
)

const (
	// firstPause lets a person who has just ended our session open their own.
	firstPause = 2 * time.Second
	// steadyTime is how long a session must last for its loss to count as a first failure.
	steadyTime = 30 * time.Second
	// recheckInterval is how often a watched console's node is read again, for a duplicate that has taken the machine.
	recheckInterval = 2 * time.Second
	// formerTime outlasts a BMC's timeout. Later, the name of a former session may be somebody else's.
	formerTime = 5 * time.Minute
)

// longestPause is, by state, the most time between attempts.
var longestPause = map[model.ConsoleState]time.Duration{
	model.ConsoleInUse: 15 * time.Second, model.ConsoleUnavailable: time.Minute,
	model.ConsoleHostKeyChanged: 10 * time.Minute, model.ConsoleUnsupported: time.Hour,
}

// retries is the back-off for one BMC and one set of credentials.
type retries struct {
	edits    int64
	failures int
	retryAt  time.Time
}

// connect starts an attempt if one is allowed now, and otherwise says why not.
func (s *session) connect(ctx context.Context) error {
	wait := func(state model.ConsoleState, reason string) {
		s.status, s.gap = model.ConsoleStatus{State: state, Reason: reason}, reason
	}
	switch {
	case s.held.Refusal != "":
		wait(model.ConsoleLoginRefused, s.held.Refusal)
		return nil
	case s.held.PollRefused:
		wait(model.ConsoleLoginRefused, "The BMC refuses the node's credentials in power polls, so the console is not "+
			"tried: that could lock the account. Correct the credentials.")
		return nil
	case time.Now().Before(s.retryAt):
		return nil
	}
	node, err := s.readNode(ctx)
	if isObjection(err) {
		s.fail(err)
		return nil
	} else if err != nil {
		return err
	}
	console, err := s.keeper.BMCs.Console(plan.ProtocolOf(node, "power"), node.DriverInfo, pins{s.keeper, node.ID})
	if err != nil {
		s.fail(err)
		return nil
	}
	if time.Since(s.formerAt) > formerTime {
		s.former = ""
	}
	if !s.keeper.takePlace(s.held.Watched) {
		wait(model.ConsoleUnavailable, fmt.Sprintf("Conductor %s has as many consoles open as it may. Add a conductor, "+
			"or raise its limit on open files.", s.keeper.name))
		return nil
	}
	s.link = s.openLink(ctx, console, s.former, s.gap)
	return nil
}

// readNode learns the node's secrets, and refuses a console that is not to be opened.
func (s *session) readNode(ctx context.Context) (node *model.Node, err error) {
	err = s.keeper.store.InConsoleTx(ctx, func(tx *db.Tx) (err error) {
		if node, err = tx.PeekAtNode(ctx, s.lease.NodeID); err != nil {
			return err
		}
		// Read after the node, this shows that its credentials are those of the last news, and the console still ours.
		if err := tx.CheckConsole(ctx, s.held); err != nil {
			return err
		}
		work, _ := tx.Plan(ctx, node.ID) // One that cannot be decoded does not run.
		s.secrets, s.checkedAt = append(node.Secrets(), work.Secrets()...), time.Now()
		s.nodeUUID = node.UUID
		s.output.hide(s.secrets)
		if err := Require(node); err != nil {
			return err
		}
		return requireOwnMachine(ctx, tx, node, work)
	})
	return node, err
}

// isObjection tells readNode's refusals from the database's trouble.
func isObjection(err error) bool {
	return model.Refused(err, model.Conflict) || model.Refused(err, model.Invalid) || model.Refused(err, model.Unsupported)
}

// recheck closes an open console that has become another node's.
func (s *session) recheck(ctx context.Context) error {
	if time.Since(s.checkedAt) < recheckInterval {
		return nil
	}
	_, err := s.readNode(ctx)
	if !isObjection(err) {
		return err
	}
	if !s.link.liveSince.IsZero() {
		s.closeLink()
		s.fail(err)
	}
	return nil
}

func (s *session) attemptEnded(ctx context.Context, err error) {
	if err == nil {
		s.link.liveSince, s.former, s.gap = time.Now(), "", ""
		s.status = model.ConsoleStatus{State: model.ConsoleLive, Reason: "Connected."}
		s.keeper.Observer.ConsoleTried(model.ConsoleLive)
		return
	}
	edits, before := s.link.edits, s.status.State
	s.closeLink()
	s.readTokens(ctx)
	s.fail(err)
	s.keeper.Observer.ConsoleTried(s.status.State)
	if s.status.State == model.ConsoleLoginRefused {
		s.keeper.noteRefusal(s.lease.NodeID, edits, s.status.Reason)
	}
	// These two need a person, who may not be watching.
	if state := s.status.State; state == model.ConsoleLoginRefused ||
		state == model.ConsoleHostKeyChanged && state != before {
		s.keeper.warn(ctx, s.lease.NodeID, "console_"+string(state), s.status.Reason)
	}
}

func (s *session) linkLost(ctx context.Context, err error) {
	if time.Since(s.link.liveSince) > steadyTime {
		s.failures = 0
	}
	s.former, s.formerAt = s.link.bmcSession, time.Now()
	s.closeLink()
	s.readTokens(ctx)
	s.fail(fmt.Errorf("the session with the BMC was lost: %w", err))
}

// readTokens comes before a link's error is shown, since the BMC's last words may be mixed with the machine's.
func (s *session) readTokens(ctx context.Context) {
	if tokens, err := s.keeper.store.ConsoleTokens(ctx, []int64{s.lease.NodeID}); err == nil {
		s.tokens = tokens[s.lease.NodeID]
	}
}

// fail sets the status, and the time of the next attempt.
func (s *session) fail(err error) {
	const maxDoublings = 12
	s.status = s.statusOf(err)
	s.noteGap(s.status.Reason)
	pause := min(s.keeper.firstPause<<min(s.failures, maxDoublings), longestPause[s.status.State])
	if s.status.State == model.ConsoleUnsupported {
		pause = longestPause[s.status.State]
	}
	s.failures, s.retryAt = s.failures+1, time.Now().Add(pause)
}

func (s *session) statusOf(err error) model.ConsoleStatus {
	const longestReason = 1000
	var masker redact.Stream
	masker.Hide(nil, s.tokens)
	text := redact.Line(string(masker.Next([]byte(err.Error())))+string(masker.End()), longestReason, s.secrets...)
	status := model.ConsoleStatus{
		State: model.ConsoleUnavailable, Reason: transition.Capitalised(strings.TrimRight(text, ". ")) + ".",
	}
	switch {
	case errors.Is(err, drivers.ErrCredentials):
		status.State = model.ConsoleLoginRefused
		status.Reason += fmt.Sprintf(" To keep the account from being locked, a refused login is repeated only once, "+
			"after %.0f minutes, and then not until the node's credentials change.", refusalPause.Minutes())
	case errors.Is(err, drivers.ErrHostKeyChanged):
		status.State = model.ConsoleHostKeyChanged
		// It ends in a command to copy.
		status.Reason = strings.Replace(strings.TrimSuffix(status.Reason, "."), " NODE ", " "+s.nodeUUID+" ", 1)
	case errors.Is(err, drivers.ErrConsoleInUse), model.Refused(err, model.Conflict):
		status.State = model.ConsoleInUse
	case errors.Is(err, drivers.ErrUnsupported), model.Refused(err, model.Unsupported):
		status.State = model.ConsoleUnsupported
	}
	return status
}
