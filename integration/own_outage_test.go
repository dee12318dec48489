package integration

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (h *host) awaitExplanation(words string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		got, err := h.check(200, "GET", "/unironic/nodes/"+h.uuid, nil)
		return cmp.Or(err, await.Check(strings.Contains(string(got.body), words), "the explanation is %s", got.body))
	})
}

func TestOurOwnOutageUsesUpNoAgentTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 8 * time.Second
	type roles struct{ api, boot, conductor *process }
	outages := map[string]func(roles, *dbtest.Proxy) (end func()){
		"every process": func(p roles, _ *dbtest.Proxy) func() {
			each([]*process{p.api, p.boot, p.conductor}, (*process).stop)
			return func() { p.conductor.start(); p.boot.start(); p.api.start() }
		},
		"the API": func(p roles, _ *dbtest.Proxy) func() {
			p.api.kill()
			return func() { p.api.start() }
		},
		"a paused boot service": func(p roles, _ *dbtest.Proxy) func() {
			p.boot.signal(syscall.SIGSTOP)
			return func() { p.boot.signal(syscall.SIGCONT) }
		},
		"the database": func(_ roles, database *dbtest.Proxy) func() {
			database.Cut()
			return database.Mend
		},
	}
	each(slices.Collect(maps.Keys(outages)), func(name string) {
		database := dbtest.NewProxy(t, dbtest.URL(t))
		s := newSite(t, database.URL(), sim.Config{}, "--agent-timeout", timeout.String())
		processes := roles{s.serve("--roles", "api").start(), s.serve("--roles", "boot").start(), s.conductor("one").start()}
		h := s.availableHost(sim.MachineConfig{})
		h.fault(sim.Faults{AgentNeverStarts: true})
		h.useDisk()
		h.bootBeforeTheWaitBegins()
		asked := time.Now()
		h.ask("active")
		h.awaitState("wait call-back")

		end := outages[name](processes, database)
		<-time.After(timeout)
		end()

		// A busy machine only makes it later.
		lastError := h.settle("deploy failed").LastError
		assert.Greater(t, time.Since(asked), 2*timeout-time.Second, name)
		assert.Contains(t, lastError, "timeout after 8s of waiting for the agent", name)
		assert.Contains(t, lastError, "unironic itself (", name)
	})
}

func TestABootWaitsForTheBootService(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.serve("--roles", "api,conductor").start()
	boot := s.serve("--roles", "boot").start()
	h := s.availableHost(sim.MachineConfig{})
	boot.stop()
	h.useDisk()
	h.ask("active")
	h.awaitExplanation("no process has the boot role")
	assert.False(t, h.Snapshot().PoweredOn)
	boot.start()
	h.settle("active")
}

func TestAConductorsPauseIsNotTheBMCsSilence(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--lease-ttl", "1h")
	s.front().start()
	conductor := s.conductor("one", "--bmc-read-timeout", "3s").start()
	h := s.manageableHost(sim.MachineConfig{})
	reached, _ := h.stall(anyBMCCall)
	h.request(202, "PUT", "/states/power", object{"target": "power on"})
	await.Receive(t, reached)
	conductor.signal(syscall.SIGSTOP)
	<-time.After(3 * time.Second)
	conductor.signal(syscall.SIGCONT)
	conductor.awaitOutput("unironic's own process was paused")
	assert.Equal(t, "power on", h.await(node.settled).Power)
}
