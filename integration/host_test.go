package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

type node struct {
	UUID              string `json:"uuid"`
	Name              string `json:"name"`
	State             string `json:"provision_state"`
	TargetState       string `json:"target_provision_state"`
	Power             string `json:"power_state"`
	TargetPower       string `json:"target_power_state"`
	LastError         string `json:"last_error"`
	Maintenance       bool   `json:"maintenance"`
	MaintenanceReason string `json:"maintenance_reason"`
	Fault             string `json:"fault"`
	Reservation       string `json:"reservation"`
	InstanceInfo      object `json:"instance_info"`
	InternalInfo      object `json:"driver_internal_info"`
	CleanStep         object `json:"clean_step"`
	DeployStep        object `json:"deploy_step"`
	Health            string `json:"health"`
	BootMode          string `json:"boot_mode"`
	SecureBoot        *bool  `json:"secure_boot"`
	RAIDConfig        object `json:"raid_config"`
	Extra             object `json:"extra"`

	ProvisionUpdatedAt time.Time `json:"provision_updated_at"`
}

func (n node) settled() bool {
	return n.Reservation == "" && n.TargetPower == "" && (n.TargetState == "" || strings.HasSuffix(n.State, "failed"))
}

type event struct {
	Event    string `json:"event"`
	Type     string `json:"event_type"`
	Code     string `json:"code"`
	Severity string `json:"severity"`
	State    string `json:"state"`
}

// isRepeat reports whether it only says again, under one of Ironic's types or as an erase record, what another event says.
func (e event) isRepeat() bool {
	return e.Code == e.Type || e.Code == "last_error" || e.Code == "erase_failed"
}

func (h *host) path(rest string) string { return "/v1/nodes/" + h.uuid + rest }

func (h *host) node() (n node) {
	h.t.Helper()
	h.expect(200, "GET", h.path(""), nil).into(&n)
	return n
}

// await returns the node once it is as wanted. The API may be away meanwhile.
func (h *host) await(wanted func(node) bool) (n node) {
	h.t.Helper()
	reach := await.Stages(h.t)
	await.Until(h.t, func() error {
		got, err := h.check(200, "GET", h.path(""), nil)
		if err != nil {
			return err
		}
		n = node{}
		got.into(&n)
		reach(fmt.Sprint(n.State, n.Power, n.CleanStep, n.DeployStep, h.stage()))
		return await.Check(wanted(n), "the node is %+v%s", n, h.trouble())
	})
	return n
}

// settle waits for the node's work to end, which must be in the state given.
func (h *host) settle(state string) node {
	h.t.Helper()
	n := h.await(node.settled)
	require.Equal(h.t, state, n.State, "%s: last_error: %s", n.Name, n.LastError)
	return n
}

func (h *host) awaitState(state string) node {
	h.t.Helper()
	n := h.await(func(n node) bool { return n.State == state || n.settled() })
	require.Equal(h.t, state, n.State, "last_error: %s", n.LastError)
	return n
}

func (h *host) request(status int, method, rest string, body any) {
	h.t.Helper()
	h.insist(status, method, h.path(rest), body)
}

func (h *host) ask(verb string, arguments ...object) {
	h.t.Helper()
	body := object{"target": verb}
	for _, more := range arguments {
		maps.Copy(body, more)
	}
	h.request(202, "PUT", "/states/provision", body)
}

func (h *host) run(verb, endsIn string, arguments ...object) node {
	h.t.Helper()
	h.ask(verb, arguments...)
	return h.settle(endsIn)
}

// refused returns why a verb is refused.
func (h *host) refused(verb string) string {
	h.t.Helper()
	return h.expect(400, "PUT", h.path("/states/provision"), object{"target": verb}).fault()
}

func (h *host) power(target string) node {
	h.t.Helper()
	h.request(202, "PUT", "/states/power", object{"target": target})
	return h.await(func(n node) bool { return n.TargetPower == "" })
}

// set patches the node, with a value for each path.
func (h *host) set(values object) {
	h.t.Helper()
	var patch []object
	for _, path := range slices.Sorted(maps.Keys(values)) {
		patch = append(patch, object{"op": "add", "path": path, "value": values[path]})
	}
	h.request(200, "PATCH", "", patch)
}

func (h *host) addPort() {
	h.t.Helper()
	h.insist(201, "POST", "/v1/ports", object{"node_uuid": h.uuid, "address": h.MAC()})
}

func (h *host) useDisk() {
	h.t.Helper()
	h.set(object{"/deploy_interface": "direct", "/instance_info": object{
		"image_source": h.images.Disk.URL, "image_checksum": h.images.Disk.SHA256, "image_disk_format": "raw",
	}})
}

func (h *host) useLiveISO() {
	h.t.Helper()
	h.set(object{"/deploy_interface": "ramdisk", "/instance_info": object{"boot_iso": h.images.LiveISO.URL}})
}

func (h *host) deployDisk() {
	h.t.Helper()
	h.useDisk()
	h.run("active", "active", object{"configdrive": object{"user_data": "#cloud-config\npassword: " + userDataSecret}})
	require.Equal(h.t, h.images.Disk.SHA256, h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
}

const userDataSecret = "s3cret-of-the-tenant"

func (h *host) deployLiveISO() {
	h.t.Helper()
	h.useLiveISO()
	h.run("active", "active")
	require.Equal(h.t, h.images.LiveISO.SHA256, h.awaitRunning(sim.RunningLiveISO).LiveISOSHA256)
}

func (h *host) awaitMachine(wanted func(sim.Snapshot) bool) (machine sim.Snapshot) {
	h.t.Helper()
	reach := await.Stages(h.t)
	await.Until(h.t, func() error {
		reach(h.stage())
		machine = h.Snapshot()
		return await.Check(wanted(machine), "machine %s is %+v", h.Name(), machine)
	})
	return machine
}

func (h *host) awaitRunning(software sim.Software) sim.Snapshot {
	h.t.Helper()
	return h.awaitMachine(func(machine sim.Snapshot) bool { return machine.Running == software })
}

func (h *host) awaitStep(step string) {
	h.t.Helper()
	h.awaitMachine(func(machine sim.Snapshot) bool { return slices.Contains(machine.Steps, step) })
}

func (h *host) fault(faults sim.Faults) { require.NoError(h.t, h.SetFaults(faults)) }

// history returns the node's events, oldest first. It works for a deleted node too.
func (h *host) history() []event {
	h.t.Helper()
	var page struct {
		Events []event `json:"history"`
	}
	h.expect(200, "GET", "/unironic/history?node="+h.uuid, nil).into(&page)
	return page.Events
}

func (h *host) events(code string) []event {
	h.t.Helper()
	return slices.DeleteFunc(h.history(), func(e event) bool { return e.Code != code })
}

func (h *host) warnings() []event {
	h.t.Helper()
	return slices.DeleteFunc(h.history(), func(e event) bool { return e.Severity != "WARNING" })
}

// lastEvent returns the words of the newest event with a code.
func (h *host) lastEvent(code string) string {
	h.t.Helper()
	events := h.events(code)
	require.NotEmpty(h.t, events, "no %s among %+v", code, h.history())
	return events[len(events)-1].Event
}

// stall holds the first call that matches until release says what becomes of it.
func (h *host) stall(matches func(sim.Call) bool) (reached <-chan sim.Call, release func(sim.Verdict)) {
	calls, verdict := make(chan sim.Call, 1), make(chan sim.Verdict, 1)
	var first, released sync.Once
	release = func(v sim.Verdict) { released.Do(func() { verdict <- v }) }
	h.t.Cleanup(func() { release(sim.Drop) })
	h.Intercept(func(call sim.Call) sim.Verdict {
		caught := false
		if matches(call) {
			first.Do(func() { caught = true })
		}
		if !caught {
			return sim.Proceed
		}
		calls <- call
		return <-verdict
	})
	return calls, release
}

// bootBeforeTheWaitBegins holds the BMC's answer to each power-on until the machine's firmware has done all that it
// will. The timeout for the agent starts after that answer, so a short one cannot cut the boot off.
func (h *host) bootBeforeTheWaitBegins() {
	h.Intercept(func(call sim.Call) sim.Verdict {
		for call.After && call.Command == "On" {
			if machine := h.Snapshot(); machine.KernelLine != "" || machine.BootError != "" {
				break
			}
			select {
			case <-call.Gone:
				return sim.Drop
			case <-time.After(10 * time.Millisecond):
			}
		}
		return sim.Proceed
	})
}

func anyBMCCall(call sim.Call) bool { return !call.Agent && !call.After }

// stage says how far the machine has come. It leaves out what a plan that is stuck could change for ever.
func (h *host) stage() string {
	if h.Machine == nil {
		return ""
	}
	machine := h.Snapshot()
	return fmt.Sprint(machine.PoweredOn, machine.Running, machine.CD != "", machine.Firmware, machine.BIOS,
		len(machine.Volumes))
}

// trouble describes what the machine's console would show, for the message of a failed wait.
func (h *host) trouble() string {
	if h.Machine == nil {
		return ""
	}
	machine := h.Snapshot()
	return fmt.Sprintf("; its machine runs %s: %s %s", machine.Running, machine.BootError, machine.AgentError)
}
