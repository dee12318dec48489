package integration

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

var changedByRestore = regexp.MustCompile(`^/v1/nodes/\S+ \.(power_state|updated_at)$|\.history length$`)

// TestWhatAReleaseStoredOpensWhole has a release fill a site, stop in the middle of many plans, and take a backup.
// Today's binary must show the same values, finish the plans, and restore the backup.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, old build) {
		data, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup.sql")
		s := newSite(t, "", sim.Config{}, "--data-dir", data, "--max-concurrent-cleans", cleaningSlots,
			"--power-sync-interval", "1h")
		// Without a conductor nothing changes, so two binaries must show the same.
		frozen := []string{"--roles", "api"}

		// The release must still be retrying each held call when the slowest plan reaches its place.
		serve := old.process(s.serve("--bmc-retry-time", "1h")).start()
		active, imported, resting := storeResources(t, s, old)
		troubled := storeProblems(s)
		flights := startFlights(t, s)
		serve.stop()
		var working []string
		for _, f := range flights {
			working = append(working, f.path(""), "/unironic/history?node="+f.uuid)
		}
		serve = old.process(s.serve(frozen...)).start()
		s.version = s.expect(200, "GET", "/v1", nil).header.Get("X-OpenStack-Ironic-API-Maximum-Version")
		atRest, atWork := s.values(resting), s.values(working)
		old.run(t, "backup", "--data-dir", data, backup)
		serve.stop()

		serve = s.serve(frozen...).start()
		assertSameValues(t, atRest, s.values(resting), "after the upgrade")
		assertSameValues(t, atWork, s.values(working), "after the upgrade")
		for problem, h := range troubled {
			assert.Equal(t, problem, h.problem(), "after the upgrade")
		}
		for _, word := range []string{active.MAC(), active.Serial(), active.Address()} {
			assert.Contains(t, string(s.expect(200, "GET", "/unironic/nodes?q="+word, nil).body), active.uuid, word)
		}
		serve.stop()
		anOwnerKeepsItsEarlierHistory(t, s, active)

		for _, f := range flights {
			f.heal()
		}
		untouched := active.Snapshot().BMCWrites
		// The waits after a firmware update and a POST follow these two times.
		serve = s.serve("--bmc-retry-time", "8s", "--post-time", "8s").start()
		each(flights, (*flight).end)
		assert.Equal(t, untouched, active.Snapshot().BMCWrites)
		assert.Equal(t, "power off", active.power("power off").Power, "its sealed password still opens")
		assert.Contains(t, runImport(t, 0, nil, "--url", s.url,
			"--passwords", writeFile(t, imported.uuid+": "+bmcPassword)), "awaited one: 1")
		assert.Equal(t, "power off", imported.power("power off").Power)
		serve.stop()

		restored := []string{"--data-dir", t.TempDir()}
		key, err := os.ReadFile(filepath.Join(data, "secret.key"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(restored[1], "secret.key"), key, 0o600))
		today().run(t, slices.Concat([]string{"restore"}, restored, []string{backup})...)
		serve = s.serve(slices.Concat(restored, frozen)...).start()
		// A restore forgets each node's power state, and adds an event that says so.
		maps.DeleteFunc(atRest, func(place string, _ any) bool { return changedByRestore.MatchString(place) })
		assertSameValues(t, atRest, s.values(resting), "after the restore")
		serve.stop()

		for _, f := range flights {
			f.before = f.Snapshot().Counts
		}
		s.serve(restored...).start()
		assert.Equal(t, "power on", active.power("power on").Power, "its sealed password still opens")
		for _, f := range flights {
			assert.Contains(t, f.await(node.settled).LastError, "restored from a backup", f.name)
			assert.Equal(t, f.before.BMCWrites, f.Snapshot().BMCWrites, "%s: a restored plan moves no hardware", f.name)
		}
	})
}

func anOwnerKeepsItsEarlierHistory(t *testing.T, s *site, owned *host) {
	defer s.serve("--roles", "api", "--htpasswd-file", writeFile(t, htpasswdLine(t, "rita", "sesame")),
		"--access-file", writeFile(t, "rita reader red")).start().stop()
	s.user, s.password = "rita", "sesame"
	assert.Equal(t, []string{owned.Name()}, s.nodeNames())
	assert.NotEmpty(t, owned.events("requested_active"))
	s.user = ""
}

// storeResources gives a site one of everything that is at rest, and returns the paths that show it.
func storeResources(t *testing.T, s *site, old build) (active, imported *host, paths []string) {
	source := newSite(t, dbtest.URL(t), sim.Config{})
	source.rack = s.rack
	serve := old.process(source.serve()).start()
	imported = source.runningHost().at(s)
	old.run(t, "import", "--url", s.url, "--from", source.url)
	serve.stop()

	active, inspected, failed := s.activeHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{}),
		s.manageableHost(sim.MachineConfig{})
	active.set(object{"/owner": "red"})
	inspectedByAgent(inspected)
	failed.fault(sim.Faults{FailingStep: "erase_devices"})
	failed.run("clean", "clean failed", cleanSteps("erase_devices"))
	deleted := s.manageableHost(sim.MachineConfig{})
	deleted.request(204, "DELETE", "", nil)
	s.expect(201, "POST", "/v1/nodes",
		object{"name": "child", "driver": "fake-hardware", "parent_node": inspected.uuid})
	s.expect(201, "POST", "/v1/runbooks",
		object{"name": "wipe", "steps": []object{{"interface": "deploy", "step": "erase_devices", "order": 1}}})
	s.expect(204, "PUT", "/v1/runbooks/wipe/traits/CUSTOM_GPU", nil)
	s.expect(201, "POST", "/v1/inspection_rules",
		object{"actions": []object{{"op": "add-trait", "args": []string{"CUSTOM_SEEN"}}}})

	// The list of all nodes is left out, since it includes those whose plans will go on.
	paths = slices.DeleteFunc(furnish(s, active), func(path string) bool { return path == "/v1/nodes/detail" })
	paths = append(paths, "/v1/runbooks?detail=true", "/v1/inspection_rules?detail=true", "/v1/nodes/spare",
		"/v1/nodes/child", inspected.path("/inventory"), active.path("/bios?detail=true"), active.path("/firmware"),
		"/unironic/history?node="+deleted.uuid)
	for _, h := range []*host{active, imported, inspected, failed} {
		paths = append(paths, h.path(""), "/unironic/history?node="+h.uuid)
	}
	return active, imported, paths
}

// problemCauses give a new node the problem of that code.
var problemCauses = map[string]func(*host){
	"credentials_refused": func(h *host) {
		h.SetPassword("another password")
		h.run("manage", "enroll")
	},
	"checksum":       failedDeploy(object{"/instance_info/image_checksum": strings.Repeat("0", 64)}),
	"no_root_device": failedDeploy(object{"/instance_info/root_device": object{"serial": "no such disk"}}),
	"agent_failed": func(h *host) {
		managed(h)
		h.fault(sim.Faults{FailingStep: "erase_devices"})
		h.run("clean", "clean failed", cleanSteps("erase_devices"))
	},
	"aborted": func(h *host) {
		managed(h)
		h.ask("clean", cleanSteps("hold", "erase_devices_metadata"))
		h.awaitState("clean hold")
		h.run("abort", "clean failed")
	},
}

func failedDeploy(mistake object) func(*host) {
	return func(h *host) {
		provided(h)
		h.useDisk()
		h.set(mistake)
		h.run("active", "deploy failed")
	}
}

// storeProblems returns a failed node for each of problemCauses.
func storeProblems(s *site) map[string]*host {
	troubled := map[string]*host{}
	for problem := range problemCauses {
		troubled[problem] = s.addHost(sim.MachineConfig{})
	}
	each(slices.Collect(maps.Keys(troubled)), func(problem string) {
		problemCauses[problem](troubled[problem])
		assert.Equal(s.t, problem, troubled[problem].problem(), "in the release")
	})
	return troubled
}

func (h *host) problem() string {
	h.t.Helper()
	var explanation struct{ Problem string }
	h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&explanation)
	return explanation.Problem
}

func startFlights(t *testing.T, s *site) []*flight {
	prepared := make(chan *flight, len(plansInFlight))
	each(plansInFlight, func(plan planInFlight) { prepared <- s.prepareFlight(plan) })
	var flights []*flight
	for len(prepared) > 0 {
		flights = append(flights, <-prepared)
	}
	queued := s.prepareFlight(queuedPlan)
	each(flights, (*flight).start)
	queued.start()
	require.False(t, t.Failed(), "the release did not bring every plan to its place")
	return append(flights, queued)
}

// values fetches the paths, and returns each JSON value under a key that says where it was.
func (s *site) values(paths []string) map[string]any {
	s.t.Helper()
	values := map[string]any{}
	var collect func(string, any)
	collect = func(place string, value any) {
		switch value := value.(type) {
		case object:
			for key, field := range value {
				if key == "agent_last_heartbeat" {
					field = "some time" // Agents go on sending heartbeats.
				}
				if key == "inspection_started_at" && value["inspection_finished_at"] != nil {
					continue // Release 00c43e1 showed it after the inspection too, unlike Ironic.
				}
				collect(place+"."+key, field)
			}
		case []any:
			values[place+" length"] = len(value)
			for i, item := range value {
				collect(fmt.Sprintf("%s[%d]", place, i), item)
			}
		default:
			values[place] = value
		}
	}
	for _, path := range paths {
		var body any
		s.expect(200, "GET", path, nil).into(&body)
		known := len(values)
		collect(path+" ", body)
		require.Greater(s.t, len(values), known+1, "%s shows nothing", path)
	}
	return values
}

// assertSameValues fails on a value that has changed or gone. New ones are allowed.
func assertSameValues(t *testing.T, was, now map[string]any, when string) {
	t.Helper()
	for _, place := range slices.Sorted(maps.Keys(was)) {
		if value, present := now[place]; !present {
			t.Errorf("%s, %s is gone", when, place)
		} else if value != was[place] {
			t.Errorf("%s, %s is %v; it was %v", when, place, value, was[place])
		}
	}
}
