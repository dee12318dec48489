package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// writingHost is in the middle of a deploy, until it is healed.
func (s *site) writingHost() *host {
	s.t.Helper()
	h := s.availableHost(sim.MachineConfig{})
	h.fault(sim.Faults{HangingStep: "write_image"})
	h.useDisk()
	h.ask("active", object{"configdrive": object{"user_data": userDataSecret}})
	h.awaitStep("deploy.write_image")
	h.awaitState("wait call-back")
	return h
}

func (h *host) finishWriting() {
	h.t.Helper()
	require.NoError(h.t, h.Heal())
	h.settle("active")
	assert.Equal(h.t, 1, h.awaitRunning(sim.RunningDisk).ImageWrites)
}

func TestNodesSurviveRestartAndKillWithThePrivateDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", sim.Config{}, "--lease-ttl", "3s")
	serve := s.serve().start()
	active := s.activeHost(sim.MachineConfig{})
	untouched := active.Snapshot().BMCWrites

	for _, end := range []func(){serve.stop, serve.kill} {
		writing := s.writingHost()
		end()
		serve.start()
		writing.finishWriting()
		assert.Equal(t, "active", active.node().State)
	}
	assert.Equal(t, untouched, active.Snapshot().BMCWrites)
	assert.Equal(t, "power off", active.power("power off").Power, "its sealed password still opens")
}

func TestServeRunsAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	folder, err := os.MkdirTemp("", "unironic-user-") //nolint:usetesting // t.TempDir is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	s := newSite(t, "", sim.Config{}, "--data-dir", filepath.Join(folder, "made", "if missing"))
	serve := s.serve()
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(folder, nobody, nobody))
		serve.prepare = func(command *exec.Cmd) {
			command.Dir, command.SysProcAttr.Credential = folder, &syscall.Credential{Uid: nobody, Gid: nobody}
		}
	}
	serve.start()
	s.activeHost(sim.MachineConfig{})
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.serve().start().stop()
	for says, flags := range map[string][]string{
		"wrong secret key":        {"--secret-key-file", writeFile(t, "not the key that sealed it")},
		"none was given":          {"--secret-key-file", ""},
		"--allow-unauthenticated": {"--listen", ":0"},
		"--data-dir":              {"--database-url", "", "--data-dir", writeFile(t, "a file, not a folder")},
		"is not one of":           {"--roles", "api,cook"},
		"not valid":               {"--database-url", "postgres://me:hunter2@[bad"},
		"connection refused":      {"--database-url", "postgres://me:hunter2@" + freeAddress(t) + "/x"},
	} {
		said := s.serve(flags...).refusal()
		assert.Contains(t, said, says)
		assert.NotContains(t, said, "hunter2")
	}
	s.sql(`UPDATE schema_migrations SET version = 9999`)
	assert.Contains(t, s.serve().refusal(), "run a newer release")
}

func (s *site) sql(statement string) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.databaseURL)
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	_, err = conn.Exec(s.t.Context(), statement)
	require.NoError(s.t, err)
}

func TestSIGTERMHandsWorkOverWithoutWaitingForTheLease(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--lease-ttl", "1h")
	s.front().start()
	leaving := s.conductor("leaving").start()
	h := s.availableHost(sim.MachineConfig{})
	reached, release := h.stall(func(call sim.Call) bool { return call.Command == "On" })
	h.useDisk()
	h.ask("active")
	await.Receive(t, reached)
	s.conductor("staying").start()
	leaving.stop()
	release(sim.Drop)
	h.settle("active")
	assert.Contains(t, h.lastEvent("deploy_done"), "conductor staying")
}

func TestAConductorPausedPastItsLeaseCommitsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "1h")
	s.front().start()
	sleeper := s.conductor("sleeper", "--lease-ttl", "2s").start()
	h := s.manageableHost(sim.MachineConfig{PoweredOn: true})
	// The sleeper is paused just before it learns that the machine is on. Its next act would be to switch it off.
	h.run("adopt", "active")
	reached, release := h.stall(func(call sim.Call) bool { return call.After })
	h.request(202, "PUT", "/states/power", object{"target": "power off"})
	await.Receive(t, reached)
	sleeper.signal(syscall.SIGSTOP)
	release(sim.Proceed)

	successor := s.conductor("successor").start()
	h.settle("active")
	h.power("power on")
	history, writes := h.history(), h.Snapshot().BMCWrites

	successor.stop()
	sleeper.signal(syscall.SIGCONT)
	sleeper.awaitOutput("could not renew the leases")
	other := s.addHostOnceServed(sim.MachineConfig{})
	other.run("manage", "manageable")
	assert.Equal(t, history, h.history())
	assert.Equal(t, writes, h.Snapshot().BMCWrites)
	assert.Equal(t, "power on", h.node().Power)
}

// addHostOnceServed waits for a live conductor, and then adds a host.
func (s *site) addHostOnceServed(config sim.MachineConfig) *host {
	s.t.Helper()
	await.Until(s.t, func() error {
		got, err := s.check(200, "GET", "/v1/conductors", nil)
		if err != nil {
			return err
		}
		return await.Check(strings.Contains(string(got.body), `"alive":true`), "no conductor is alive")
	})
	return s.addHost(config)
}

func TestDatabaseOutagesLoseNoAcceptedRequest(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSite(t, database.URL(), sim.Config{}, "--lease-ttl", "2s")
	s.serve().start()
	stopAndStart := func() {
		database.Stop()
		s.expect(503, "GET", "/v1/nodes", nil)
		s.expect(503, "POST", "/v1/nodes", object{"driver": "fake-hardware"})
		s.expect(503, "GET", "/unironic/ready", nil)
		s.expect(200, "GET", "/unironic/live", nil)
		database.Start()
	}
	for _, outage := range []func(){database.DropConnections, database.Crash, stopAndStart} {
		s.addHostOnceServed(sim.MachineConfig{})
		writing, asked := s.writingHost(), s.manageableHost(sim.MachineConfig{})
		reached, release := asked.stall(func(call sim.Call) bool { return call.Command == "On" })
		asked.request(202, "PUT", "/states/power", object{"target": "power on"})
		await.Receive(t, reached)
		outage()
		release(sim.Proceed)
		assert.Equal(t, "power on", asked.settle("manageable").Power)
		writing.finishWriting()
	}
}

func TestADeadlineSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--agent-timeout", "3s", "--lease-ttl", "2s")
	serve := s.serve().start()
	h := s.manageableHost(sim.MachineConfig{})
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("provide")
	// The history keeps a state that a look at the node could miss.
	await.Until(t, func() error {
		waited := slices.ContainsFunc(h.history(), func(e event) bool { return e.State == "clean wait" })
		return await.Check(waited, "the node has not begun to wait")
	})
	serve.kill()
	// The wait keeps the deadline that it began with.
	s.serve("--agent-timeout", "24h").start()
	assert.Contains(t, h.settle("clean failed").LastError, "timeout")
}

func TestSeveralProcessesMigrateTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	processes := []*process{s.front(), s.conductor("a"), s.conductor("b"), s.conductor("c")}
	each(processes, func(p *process) { p.start() })
	s.activeHost(sim.MachineConfig{})
}
