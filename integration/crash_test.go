package integration

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// crashScenario is one plan. prepare brings a new node to the plan's starting state.
type crashScenario struct {
	machine sim.MachineConfig
	prepare func(*host)
	run     func(*host)
}

func adopted(h *host) {
	h.run("manage", "manageable")
	h.run("adopt", "active")
	// A machine in POST ignores the power button.
	h.awaitMachine(func(machine sim.Snapshot) bool { return !machine.InPOST })
}

func provided(h *host) {
	h.run("manage", "manageable")
	h.set(object{"/automated_clean": false})
	h.run("provide", "available")
}

func managed(h *host) { h.run("manage", "manageable") }

var crashScenarios = map[string]crashScenario{
	"manage":  {prepare: func(*host) {}, run: managed},
	"provide": {prepare: managed, run: func(h *host) { h.run("provide", "available") }},
	"clean with a reboot": {
		machine: sim.MachineConfig{
			Agent: sim.AgentConfig{Steps: []sim.Step{{Kind: sim.CleanStep, Name: "flash", RebootRequested: true}}},
		},
		prepare: managed,
		run:     func(h *host) { h.run("clean", "manageable", cleanSteps("flash", "erase_devices")) },
	},
	"deploy":   {prepare: provided, run: (*host).deployDisk},
	"live ISO": {prepare: provided, run: (*host).deployLiveISO},
	"failing deploy": {prepare: provided, run: func(h *host) {
		h.fault(sim.Faults{FailingStep: "write_image"})
		h.useDisk()
		assert.Contains(h.t, h.run("active", "deploy failed").LastError, "the agent failed")
	}},
	"abort": {
		prepare: func(h *host) {
			managed(h)
			h.fault(sim.Faults{AgentNeverStarts: true})
			h.ask("provide")
			h.awaitState("clean wait")
		},
		run: func(h *host) { h.run("abort", "clean failed") },
	},
	"undeploy": {
		prepare: func(h *host) {
			provided(h)
			h.deployLiveISO()
		},
		run: func(h *host) { h.run("deleted", "available") },
	},
	"inspection by the agent": {prepare: managed, run: inspectedByAgent},
	"inspection by Redfish":   {prepare: managed, run: func(h *host) { h.run("inspect", "manageable") }},
	"BIOS and firmware": {machine: runningMachine, prepare: adopted, run: func(h *host) {
		h.run("service", "active",
			object{"service_steps": []object{biosTask(), h.firmwareTask(sim.BMCFirmware, sim.BIOSFirmware)}})
	}},
	"staged boot settings": {
		machine: sim.MachineConfig{
			BootMode: sim.Legacy, Quirks: []sim.Quirk{sim.BootModeAtReboot, sim.SecureBootAtReboot, sim.InsertByTask},
		},
		prepare: provided,
		run:     (*host).deploySecureLiveISO,
	},
	"Dell": {machine: sim.MachineConfig{Quirks: []sim.Quirk{sim.IDRAC9Before6}}, prepare: managed, run: func(h *host) {
		h.clean("manageable", task("management", "known_good_state", nil))
	}},
	"RAID": {prepare: managed, run: func(h *host) {
		h.wantMirrors()
		h.run("clean", "manageable", object{"disable_ramdisk": true, "clean_steps": []object{
			task("raid", "create_configuration", nil), task("raid", "delete_configuration", nil),
		}})
	}},
	"rescue and unrescue": {
		machine: runningMachine,
		prepare: func(h *host) {
			h.set(object{"/rescue_interface": "agent"})
			adopted(h)
		},
		run: func(h *host) {
			rescued(h)
			h.run("unrescue", "active")
		},
	},
	"attach media": {machine: runningMachine, prepare: adopted, run: func(h *host) {
		h.request(204, "POST", "/vmedia", object{"device_type": "cdrom", "image_url": h.images.LiveISO.URL})
		h.settle("active")
	}},
	"reboot":      {machine: runningMachine, prepare: adopted, run: func(h *host) { h.power("rebooting") }},
	"soft reboot": {machine: runningMachine, prepare: adopted, run: func(h *host) { h.power("soft rebooting") }},
}

var runningMachine = sim.MachineConfig{
	PoweredOn: true, Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 100, ImageSHA256: "tenant"}},
}

var everyCrashPoint = os.Getenv("UNIRONIC_CRASH") == "full"

// longCrashScenarios take over half of the time. conductor/steps has quicker crash tests of their steps.
var longCrashScenarios = []string{
	"BIOS and firmware", "Dell", "failing deploy", "RAID", "rescue and unrescue", "staged boot settings",
	"clean with a reboot", "inspection by the agent", "soft reboot",
}

// crashPoint is the moment before or after the nth call of a kind.
type crashPoint struct {
	call  string
	after bool
	nth   int
}

// onlyReads reports whether the call changes nothing. That includes Dell's status query, although it is a POST.
func (p crashPoint) onlyReads() bool {
	return strings.HasPrefix(p.call, "GET") || strings.Contains(p.call, "GetRemoteServicesAPIStatus")
}

// follow calls at for each point that the host's machine passes. The status is that of the answer, after a call.
func (h *host) follow(at func(point crashPoint, status int) sim.Verdict) {
	var mutex sync.Mutex
	seen := map[crashPoint]int{}
	h.Intercept(func(call sim.Call) sim.Verdict {
		path := call.Path
		if call.Agent {
			path = "agent"
		}
		kind := []string{call.Method, strings.ReplaceAll(path, h.UUID(), ""), call.Command, call.Step}
		point := crashPoint{call: strings.Join(kind, " "), after: call.After}
		mutex.Lock()
		seen[point]++
		point.nth = seen[point]
		mutex.Unlock()
		return at(point, call.Status)
	})
}

// ending is the state of the node and the machine after a run. A crash must not change it.
type ending struct {
	State, Power, Override    string
	Failed, Maintenance, On   bool
	Image, CD                 bool
	Boots, ImageWrites, Wipes int
	Updates, Made, Destroyed  int
	Inserts                   int
	Mode                      sim.BootMode
	SecureBoot                bool
	Steps, Audited, Erased    []string
	Firmware                  map[sim.Component]string
	BIOS                      map[string]any
}

func (h *host) ending() ending {
	n := h.await(node.settled)
	machine := h.awaitMachine(func(machine sim.Snapshot) bool { return !machine.InPOST })
	return ending{
		State: n.State, Power: n.Power, Override: machine.OverrideEnabled, Failed: n.LastError != "",
		Maintenance: n.Maintenance, On: machine.PoweredOn, Image: machine.Installed.ImageSHA256 != "",
		CD: machine.CD != "", Boots: machine.Boots, ImageWrites: machine.ImageWrites, Wipes: machine.Erases,
		Steps: machine.Steps, Inserts: machine.InsertRequests, Mode: machine.BootMode,
		SecureBoot: machine.SecureBootActive, Updates: machine.UpdateRequests, Made: machine.VolumeCreations,
		Destroyed: machine.VolumeDeletions, Firmware: machine.Firmware, BIOS: machine.BIOS,
		Audited: h.audited(), Erased: h.erased(),
	}
}

// TestCrashBeforeAndAfterEveryHardwareCall runs each plan once undisturbed, to learn its calls. Then it runs the plan
// on one machine for each point before or after a call. That machine holds the call until the conductor has been
// killed, and then drops the request or the answer. The short form leaves out the calls that only read, and the
// long scenarios; `make crash` has them all.
func TestCrashBeforeAndAfterEveryHardwareCall(t *testing.T) {
	t.Parallel()
	for name, scenario := range crashScenarios {
		if !everyCrashPoint && slices.Contains(longCrashScenarios, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, dbtest.URL(t), timedRack,
				"--lease-ttl", "1h", "--bmc-retry-time", "20s", "--power-sync-interval", "1h",
				"--max-concurrent-cleans", "1000")
			s.front().start()
			conductor := s.conductor("mortal").start()
			want, points, missed := s.rehearse(scenario)

			// An agent that is told to power off may halt before it answers, so a point gets a second machine.
			for round := 0; round < 2 && len(points) > 0; round++ {
				hosts := make([]*host, len(points))
				for i := range hosts {
					hosts[i] = s.addHost(scenario.machine)
				}
				each(hosts, scenario.prepare)
				require.False(t, t.Failed(), "not every machine was prepared")
				crashed := s.crashAt(conductor, hosts, points, scenario.run)
				require.False(t, t.Failed(), "a run broke off, so its machine cannot be compared")
				for i, h := range hosts {
					assert.Equal(t, want, h.ending(), "killed at %+v", points[i])
				}
				t.Logf("killed at %d of %d points", len(crashed), len(points))
				missed = slices.DeleteFunc(missed, func(point crashPoint) bool {
					return slices.Contains(crashed, point)
				})
				points = slices.Clone(missed)
			}
			assert.Empty(t, missed, "points that no machine reached")
		})
	}
}

// rehearse runs a plan undisturbed. It returns the ending, the points to crash at, and those of them that every run
// must pass. The others depend on timing: how often a step reads, is refused by a busy BMC, or has to log in again.
func (s *site) rehearse(scenario crashScenario) (want ending, points, certain []crashPoint) {
	h := s.addHost(scenario.machine)
	scenario.prepare(h)
	var mutex sync.Mutex
	var passed []crashPoint
	accepted := map[string]int{}
	h.follow(func(point crashPoint, status int) sim.Verdict {
		mutex.Lock()
		defer mutex.Unlock()
		passed = append(passed, point)
		if point.after && status < http.StatusBadRequest {
			accepted[point.call]++
		}
		return sim.Proceed
	})
	scenario.run(h)
	want = h.ending()

	mutex.Lock()
	defer mutex.Unlock()
	for _, point := range passed {
		if everyCrashPoint || !point.onlyReads() || len(points) == 0 {
			points = append(points, point)
		}
		repeatable := point.nth > accepted[point.call] || strings.Contains(point.call, "/Sessions")
		if !point.onlyReads() && (point.nth == 1 || !repeatable) {
			certain = append(certain, point)
		}
	}
	require.NotEmpty(s.t, points)
	return want, points, certain
}

// crashAt kills the conductor whenever machines are holding at their points, until every run has ended. It returns
// the points at which the kill cut a call off. Each kill counts as progress for the runs that are still waiting.
func (s *site) crashAt(conductor *process, hosts []*host, points []crashPoint, run func(*host)) (crashed []crashPoint) {
	type hold struct {
		point   crashPoint
		release chan struct{}
	}
	holds, finished := make(chan hold, len(hosts)), make(chan struct{})
	for i, h := range hosts {
		h.follow(func(point crashPoint, _ int) sim.Verdict {
			if point != points[i] {
				return sim.Proceed
			}
			release := make(chan struct{})
			holds <- hold{point, release}
			select {
			case <-release:
			case <-s.t.Context().Done():
			}
			return sim.Drop
		})
	}
	go func() {
		defer close(finished)
		each(hosts, run)
	}()
	for {
		var holding []hold
		select {
		case <-finished:
			return crashed
		case first := <-holds:
			holding = append(holding, first)
		}
		// Machines that arrive soon share the kill, which saves time. The pause is far below any call's timeout.
		for gather := time.After(4 * time.Second); gather != nil && len(holding)+len(crashed) < len(hosts); {
			select {
			case next := <-holds:
				holding = append(holding, next)
			case <-gather:
				gather = nil
			}
		}
		s.killConductor(conductor)
		for len(holds) > 0 {
			holding = append(holding, <-holds)
		}
		for _, held := range holding {
			crashed = append(crashed, held.point)
			close(held.release)
		}
		conductor.start()
	}
}

func (p crashPoint) String() string {
	return fmt.Sprintf("%s call %d of %s", map[bool]string{false: "before", true: "after"}[p.after], p.nth, p.call)
}
