package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const sendRawBytes = `vendor.send_raw {"raw_bytes": "0x06 0x01"}`

func TestRestartBMC(t *testing.T) {
	t.Parallel()
	const once, untilSteady = "restart bmc", 4*time.Minute + 10*time.Second
	runCases(t, only(model.OpClean, plan.StepRestartBMC, plan.StepWaitForBMC), map[string]stepCase{
		"it is seen to go, and to answer steadily again": {writes: once, takes: untilSteady},
		"a lost answer is not repeated": {
			given: next("restart", answerLost), writes: once, takes: untilSteady,
		},
		"nor is one that a crash has lost": {
			given: next("restart", crashAfter), writes: once, takes: untilSteady,
		},
		"a BMC that is away already is not taken to be restarting": {
			given: every("read", unreachable), fails: "restart_bmc", problem: model.ProblemNoAnswer,
		},
		"a relapse starts the count again": {
			given: func(r *rig) { r.after(50*time.Second, func() { r.bmc.awayUntil = r.now.Add(30 * time.Second) }) },
			plan:  only(model.OpClean, plan.StepWaitForBMC), takes: 140 * time.Second,
		},
		"one that is only partly back is a warning": {
			given:  every("read bmc readiness", failsWith(drivers.ErrBusy)),
			writes: once, warns: "bmc_not_ready", takes: 10 * time.Minute,
		},
		"clearing its jobs drops what was pending": {
			given: all(learned(model.Learned{PendingBootMode: "bios", PendingSecureBoot: "on"}), madeByDell),
			plan:  outOfBand("management.known_good_state"), writes: once + ", clear jobs",
			then: func(t *testing.T, r *rig) {
				assert.Empty(t, r.node.Learned.PendingBootMode+r.node.Learned.PendingSecureBoot)
			},
		},
	})
}

func TestSendRaw(t *testing.T) {
	t.Parallel()
	const once = "raw 0x06 0x01"
	runCases(t, outOfBand(sendRawBytes), map[string]stepCase{
		"it is sent": {given: withBasicBMC, writes: once},
		"again if it is known not to have run": {
			given: all(withBasicBMC, next("raw", failsWith(drivers.ErrBusy))), writes: once + ", " + once,
		},
		"never again after a crash": {
			given: all(withBasicBMC, next("raw", crashAfter)), writes: once,
			fails: "may have run, and is not sent again",
		},
	})
}

func TestBMCClock(t *testing.T) {
	t.Parallel()
	offBy := func(much time.Duration) func(*rig) { return func(r *rig) { r.bmc.clockError = much } }
	isOffBy := func(want time.Duration) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Equal(t, want, r.bmc.clockError) }
	}
	runCases(t, outOfBand("management.verify_bmc_clock"), map[string]stepCase{
		"a clock that is right is left alone": {given: offBy(time.Second)},
		"a slow one is set":                   {given: offBy(-time.Hour), writes: "set clock", then: isOffBy(0)},
		"a fast one is set":                   {given: offBy(3 * time.Second), writes: "set clock", then: isOffBy(0)},
		"a lost answer is not repeated": {
			given: all(offBy(time.Hour), next("set", answerLost)), writes: "set clock",
		},
		"a time that does not hold fails": {
			given: all(offBy(time.Hour), next("set", ignored)), writes: "set clock",
			fails: "may be following an NTP server",
		},
		"the client's own time and offset": {
			plan: outOfBand(
				`management.set_bmc_clock {"target_datetime": "2026-01-01T15:00", "datetime_local_offset": "+02:00"}`),
			writes: "set clock +02:00", then: isOffBy(3 * time.Hour),
		},
	})
}
