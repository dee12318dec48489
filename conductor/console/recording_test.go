package console

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
)

func TestARecordingHasItsPlansOutputWithoutSecrets(t *testing.T) {
	const secret, token = "9f86d081884c7d659a2feaa0c55ad015", "Zq8-Lw3_Xk7vPn2RmT5yHc9BfJ4sGd6A"
	s := newSite(t)
	s.startConductor("one", "")
	viewer := s.attach().untilState(model.ConsoleLive)
	machine := s.nextSession()
	machine.print("before the plan.")
	viewer.untilSeen("before the plan.")
	s.startPlan()
	s.awaitCount(1, `console_recordings WHERE live_at IS NOT NULL`)

	// The boot is over before any of its output is stored.
	s.change(func(tx *db.Tx, node *model.Node) error {
		require.NoError(t, tx.StartBoot(t.Context(), &model.Boot{NodeID: node.ID, Secret: secret, Token: token}))
		return tx.EndBoot(t.Context(), node.ID)
	})
	machine.print("/media/" + secret + "/a, " + token[:7])
	viewer.untilSeen("/a, ")
	machine.print("\r\n" + token[7:] + ", " + password[:12])
	recording, output := s.endPlan()
	assert.Equal(t, "/media/******/a, ******\r\n, ******", output)
	assert.Equal(t, "before the plan."+output, viewer.untilSeen(output).seen)
	assert.Empty(t, recording.Trouble)
	assert.Zero(t, s.number(`SELECT count(*) FROM console_recordings WHERE position('media' IN content) > 0`))
	assert.Equal(t, 1, s.bmc.loginCount())
}

func TestAReasonRepeatsNoToken(t *testing.T) {
	const secret = "9f86d081884c7d659a2feaa0c55ad015"
	s := newSite(t)
	s.change(func(tx *db.Tx, node *model.Node) error {
		return tx.StartBoot(t.Context(), &model.Boot{NodeID: node.ID, Secret: secret})
	})
	s.bmc.answerWith(fmt.Errorf("%w after the words %s", drivers.ErrUnreachable, secret[:20]))
	s.startConductor("one", "")
	s.startPlan()
	s.awaitTrouble("after the words ******.")
}

func TestARecordingGoesOnAfterEachKindOfBreak(t *testing.T) {
	s := newSite(t)
	first := s.startConductor("one", "")
	s.bmc.answerWith(drivers.ErrConsoleInUse)
	s.startPlan()
	s.awaitTrouble("in use")
	s.bmc.answerWith(nil)
	machine := s.nextSession()
	machine.print("1.")

	require.NoError(t, machine.Close())
	machine = s.nextSession()
	machine.print("2.")

	first.stop()
	machine.expectClosed()
	second := s.startConductor("two", "")
	machine = s.nextSession()
	machine.print("3.")
	s.awaitRecorded("3.")

	s.awaitCount(1, `consoles WHERE state = 'live'`)
	abandoned := fmt.Sprint("login-", s.bmc.loginCount())
	require.NoError(t, s.store.RetireConductor(t.Context(), second.id)) // as when its lease expires
	machine.expectClosed()
	s.startConductor("three", "")
	machine = s.nextSession()
	machine.print("4.")
	_, output := s.endPlan()
	machine.expectClosed()

	assert.Regexp(t, `(?s)in use.*1\..*was lost.*2\..*two took.*3\..*three took.*4\.$`, output)
	assert.Equal(t, []string{"", abandoned}, s.bmc.reclaimed[len(s.bmc.reclaimed)-2:])
}

func TestOutputWaitsOutADatabaseOutage(t *testing.T) {
	s := newSite(t)
	proxy := dbtest.NewProxy(t, s.url)
	one := s.startConductorOn(dbtest.Store(t, proxy.URL()), "one", "")
	s.startPlan()
	machine := s.nextSession()
	machine.print("before, ")
	s.awaitRecorded("before, ")
	proxy.Cut()
	machine.print("during, ")
	time.Sleep(200 * time.Millisecond) // A few rounds fail. On a busy machine, none may.
	proxy.Mend()
	machine.print("after.")
	s.awaitRecorded("before, during, after.")
	assert.Equal(t, 1, s.bmc.loginCount())

	// In a longer outage the conductor gives its leases up, and registers anew.
	proxy.Cut()
	machine.print(" Kernel panic.")
	one.stop()
	machine.expectClosed()
	proxy.Mend()
	require.NoError(t, s.store.RetireConductor(t.Context(), one.id))
	again, err := s.store.RegisterConductor(t.Context(), "one", "", time.Hour)
	require.NoError(t, err)
	t.Cleanup(start(func(ctx context.Context) { one.keeper.Run(ctx, again) }))
	s.nextSession()
	s.awaitRecorded("before, during, after. Kernel panic.\r\n[unironic: output may be missing")
}

func TestOnlyTheNewestRecordingsAreKept(t *testing.T) {
	s := newSite(t)
	for range 14 {
		s.startPlan() // Each replaces the one before it, as a request to an earlier release would.
	}
	s.startConductor("one", "")
	s.endPlan()
	s.awaitCount(12, `console_recordings WHERE id > 2`)
	s.awaitCount(12, `console_recordings`)

	require.NoError(t, dbtest.Exec(t, s.url,
		`UPDATE console_recordings SET size = 1 << 29, outcome = CASE WHEN id > 5 THEN 'done' ELSE 'failed' END`))
	require.NoError(t, s.store.PruneConsoles(t.Context()))
	assert.Equal(t, 3+4+5+14, s.number(`SELECT sum(id)::int FROM console_recordings`), "failures outlast successes")
}

func TestATrickleIsMergedIntoFewRows(t *testing.T) {
	s := newSite(t)
	s.startConductor("one", "")
	viewer := s.attach().untilState(model.ConsoleLive)
	machine := s.nextSession()
	for i, text := range []string{"1.", "2.", "3.", "4."} {
		if i == 2 {
			s.startPlan()
			s.awaitCount(1, `console_recordings WHERE live_at IS NOT NULL`)
		}
		machine.print(text)
		viewer.untilSeen(text)
	}
	require.NoError(t, s.store.MergeConsoleOutput(t.Context(), s.nodeID))
	assert.Equal(t, 2, s.number(`SELECT count(*) FROM console_output`))
	view, err := s.store.ViewConsole(t.Context(), s.nodeID, 3)
	require.NoError(t, err)
	assert.Equal(t, ".3.4.", string(view.Output))
	_, output := s.endPlan()
	assert.Equal(t, "3.4.", output)
}

func TestAFloodKeepsItsEndAndNoHalfOfASecret(t *testing.T) {
	t.Parallel()
	for shift := 0; shift < len(password); shift += 7 {
		o := &output{}
		o.hide([]string{password})
		for range 8 {
			o.add([]byte(strings.Repeat(password+".", 2500)))
			require.LessOrEqual(t, len(o.read), 2*model.ConsoleBytesKept)
		}
		o.add([]byte(strings.Repeat(".", maxRead*2/3+shift) + "end."))
		o.take()
		content := string(o.chunk(nil, true).Content)
		note, rest, _ := strings.Cut(content, "]\r\n")
		assert.Contains(t, note, "skipped")
		assert.Equal(t, "end", strings.Trim(rest, "*."))
		assert.LessOrEqual(t, len(content), model.ConsoleBytesKept)
	}
}

func TestWhichPlansAreRecorded(t *testing.T) {
	t.Parallel()
	queued := plan.Named(plan.StepTakeCleanSlot, plan.StepBootAgent)
	starts := plan.Named(plan.StepPowerOff, plan.StepStartMachine, plan.StepWaitForPOST)
	for name, test := range map[string]struct {
		work model.Plan
		want bool
	}{
		"a cleaning in its queue":   {model.Plan{Operation: model.OpClean, Steps: queued}, false},
		"a cleaning with its slot":  {model.Plan{Operation: model.OpClean, Steps: queued, Next: 1}, true},
		"a reboot for a BIOS step":  {model.Plan{Operation: model.OpService, Steps: starts}, true},
		"a power action":            {model.Plan{Operation: model.OpPower, Steps: plan.Named(plan.StepPowerOn)}, false},
		"an undeploy":               {model.Plan{Operation: model.OpUndeploy, Steps: starts[:1]}, false},
		"the clean-up of a failure": {model.Plan{Steps: starts, Failure: &model.PlanFailure{}}, false},
	} {
		assert.Equal(t, test.want, AboutToBoot(&test.work), name)
	}

	node := func(power, console string) *model.Node {
		return &model.Node{Interfaces: map[string]string{"power": power, "console": console}}
	}
	some, all := &Keeper{}, &Keeper{Config: Config{RecordAll: true}}
	assert.True(t, some.Records(node("ipmitool", "ipmitool-socat")))
	assert.False(t, some.Records(node("ipmitool", "no-console")))
	assert.True(t, all.Records(node("redfish", "no-console")))
	assert.False(t, all.Records(node("agent", "no-console")))
}
