package console

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
)

func TestViewersShareOneSession(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	s.startConductor("two", "")
	first := s.attach().untilState(model.ConsoleLive)
	machine := s.nextSession()
	machine.print("login: t") // The password begins with that letter.
	first.untilSeen("login: t")

	second := s.attach().untilState(model.ConsoleLive)
	assert.Equal(t, Update{Output: []byte("login: t"), Backlog: true, Status: first.last.Status}, second.last)
	require.NoError(t, second.Send(t.Context(), []byte("root\r")))
	machine.expectTyped("root\r")
	machine.print(" " + password + "\x00\xff")
	assert.Equal(t, "login: t ******\x00\xff", first.untilSeen("\xff").seen)
	assert.Equal(t, first.seen, second.untilSeen("\xff").seen)
	assert.Contains(t, s.reasons("console_opened")[1], "user ada")

	second.Close()
	paste := strings.Repeat("0123456789abcde\r", 3000) // more than may be queued
	go func() {
		assert.NoError(t, first.Send(t.Context(), []byte(paste)))
		first.Close()
	}()
	machine.expectTyped(paste)
	machine.expectClosed()
	assert.Zero(t, s.number(`SELECT count(*) FROM consoles WHERE state = 'live'`), "a newcomer's keys would be lost")
	s.awaitCount(0, `consoles WHERE wanted`)
	assert.Zero(t, s.number(`SELECT count(*) FROM console_output`))
	assert.Equal(t, 1, s.bmc.loginCount())
}

func TestInputIsNeverTypedIntoALaterSession(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	viewer := s.attach().untilState(model.ConsoleLive)
	machine := s.nextSession()
	require.NoError(t, viewer.Send(t.Context(), []byte("being typed")))
	machine.expectTyped("being")
	require.NoError(t, viewer.Send(t.Context(), []byte("queued")))
	assert.Equal(t, 1, s.number(`SELECT count(*) FROM console_input WHERE position('queued' IN content) = 0`))

	s.bmc.answerWith(drivers.ErrUnreachable)
	require.NoError(t, machine.Close())
	viewer.untilState(model.ConsoleUnavailable)
	assert.ErrorIs(t, viewer.Send(t.Context(), []byte("while away")), ErrNotLive)

	s.bmc.answerWith(nil)
	viewer.untilState(model.ConsoleLive).untilSeen("[unironic: output may be missing here.")
	require.NoError(t, viewer.Send(t.Context(), []byte("later")))
	s.nextSession().expectTyped("later")
}

func TestAttachingIsRefusedWithItsReason(t *testing.T) {
	s := newSite(t)
	refusal := func(nodeID int64) error {
		_, err := s.viewers.Attach(t.Context(), nodeID, dbtest.Admin)
		return err
	}
	assert.ErrorContains(t, refusal(s.nodeID), "No conductor is running")
	s.startConductor("one", "")
	assert.ErrorContains(t, refusal(dbtest.Node(t, s.store, model.Available).ID), "has no console")
	for range maxViewersPerNode {
		s.attach()
	}
	assert.ErrorContains(t, refusal(s.nodeID), "which is the limit")
	assert.Len(t, s.reasons("console_opened"), maxViewersPerNode)
}

func TestAConsoleFollowsItsNode(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	viewer := s.attach().untilState(model.ConsoleLive)
	machine := s.nextSession()

	s.edit(func(node *model.Node) { node.DriverInfo["ipmi_address"] = "127.0.0.2" })
	machine.expectClosed()
	machine = s.nextSession()
	viewer.untilSeen("BMC or its credentials were changed")

	s.edit(func(node *model.Node) { node.ConductorGroup = "far" })
	machine.expectClosed()
	assert.Contains(t, viewer.untilState(model.ConsoleUnavailable).last.Status.Reason, "No conductor")
	s.startConductor("two", "far")
	machine = s.nextSession()
	viewer.untilSeen("Conductor two took the console over")

	duplicate := s.withNode(s.addNode("machine-1", model.Active))
	machine.expectClosed()
	assert.Contains(t, viewer.untilState(model.ConsoleInUse).last.Status.Reason, "is the same machine")
	_, err := s.viewers.Attach(t.Context(), s.nodeID, dbtest.Admin)
	assert.True(t, model.Refused(err, model.Conflict), err)
	remove := func(tx *db.Tx, node *model.Node) error {
		return tx.DeleteNode(t.Context(), node, dbtest.Tester.Because("deleted", "A test needs it."))
	}
	duplicate.change(remove)
	machine = s.nextSession()

	s.startPlan()
	s.awaitCount(1, `console_recordings WHERE live_at IS NOT NULL`)
	machine.print("last words.")
	viewer.untilSeen("last words.")
	s.change(remove)
	machine.expectClosed()
	for err = nil; err == nil; {
		_, err = viewer.Next(t.Context())
	}
	assert.True(t, model.Refused(err, model.NotFound), err)
	_, output := s.newestRecording()
	assert.Contains(t, output, "last words.", "a recording outlives its node")
}

func TestARefusedLoginWaitsForOtherCredentials(t *testing.T) {
	s := newSite(t)
	first := s.startConductor("one", "")
	asked, answer := make(chan struct{}), make(chan struct{})
	s.bmc.answerBy(func(ctx context.Context, _ drivers.HostKeyPins) error {
		close(asked)
		select {
		case <-answer:
			return fmt.Errorf("%w: %s is wrong", drivers.ErrCredentials, password)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	impatient := s.attach()
	<-asked
	s.bmc.answerWith(nil)
	impatient.Close()
	close(answer)
	s.awaitCount(0, `consoles WHERE wanted`)

	first.stop()
	s.startConductor("two", "")
	s.edit(func(node *model.Node) { node.DriverInfo["deploy_kernel"] = "file:///vmlinuz" })
	s.startPlan()
	s.awaitTrouble("until the node's credentials change")
	viewer := s.attach().untilState(model.ConsoleLoginRefused)
	assert.Contains(t, viewer.last.Status.Reason, "****** is wrong")
	assert.Equal(t, 1, s.bmc.loginCount())
	assert.Len(t, s.reasons("console_login_refused"), 1)

	s.edit(func(node *model.Node) { node.DriverInfo["ipmi_password"] = "a better one" })
	viewer.untilState(model.ConsoleLive)
	assert.Equal(t, 2, s.bmc.loginCount())
}

func TestARefusedLoginIsRepeatedOnlyOnce(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	passPause := func() {
		s.awaitCount(1, `consoles WHERE retry_at > now() AND isfinite(retry_at)`)
		require.NoError(t, dbtest.Exec(t, s.url, `UPDATE consoles SET retry_at = now()`))
	}
	answers := make(chan error, 4)
	for _, answer := range []error{drivers.ErrCredentials, nil, drivers.ErrCredentials, drivers.ErrCredentials} {
		answers <- answer
	}
	close(answers)
	s.bmc.answerBy(func(context.Context, drivers.HostKeyPins) error { return <-answers })
	viewer := s.attach()
	passPause()
	viewer.untilState(model.ConsoleLive)

	require.NoError(t, s.nextSession().Close())
	passPause()
	s.awaitCount(1, `consoles WHERE retry_at = 'infinity'`)
	viewer.Close()
	s.awaitCount(0, `consoles WHERE wanted`)
	assert.Equal(t, 4, s.bmc.loginCount())
	assert.Len(t, s.reasons("console_login_refused"), 3)
}

func TestNoLoginIsTriedWhilePollsAreRefused(t *testing.T) {
	s := newSite(t)
	holder := s.startConductor("one", "").id
	poll := func(failures int) {
		leases, err := s.store.ClaimPolls(t.Context(), holder, 1, 0)
		require.NoError(t, err)
		leases[0].PollRefused = true
		require.NoError(t, s.store.EndPoll(t.Context(), leases[0], failures, 1<<16))
	}
	poll(1)
	viewer := s.attach().untilState(model.ConsoleLoginRefused)
	assert.Contains(t, viewer.last.Status.Reason, "power polls")
	assert.Zero(t, s.bmc.loginCount())
	poll(0)
	viewer.untilState(model.ConsoleLive)
}

func TestAConductorOpensNoMoreConsolesThanItMay(t *testing.T) {
	s := newSite(t)
	s.config.Sessions = 1
	s.startConductor("one", "")
	first := s.attach().untilState(model.ConsoleLive)
	second := s.withNode(s.addNode("machine-2", model.Available)).attach().untilState(model.ConsoleUnavailable)
	assert.Contains(t, second.last.Status.Reason, "open files")
	first.Close()
	second.untilState(model.ConsoleLive)
}

func TestAHostKeyIsPinnedForItsAddress(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	given := make(chan drivers.HostKeyPins, 1)
	s.bmc.answerBy(func(_ context.Context, pins drivers.HostKeyPins) error {
		given <- pins
		return nil
	})
	s.attach()
	pins := <-given
	for _, step := range []struct{ address, previous, key, holding string }{
		{"a:22", "", "first", "first"}, {"a:22", "", "impostor", "first"},
		{"a:22", "first", "accepted", "accepted"}, {"b:22", "", "moved", "moved"},
	} {
		holding, err := pins.Pin(t.Context(), step.address, step.previous, step.key)
		require.NoError(t, err)
		pinned, err := pins.Pinned(t.Context(), step.address)
		require.NoError(t, err)
		assert.Equal(t, []string{step.holding, step.holding}, []string{holding, pinned}, step)
	}
	assert.Len(t, s.reasons("console_host_key_pinned"), 3)
}
