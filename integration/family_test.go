package integration

import (
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (h *host) addChild(config sim.MachineConfig) *host {
	h.t.Helper()
	child := h.addHost(config)
	child.set(object{"/parent_node": h.uuid})
	child.run("manage", "manageable")
	return child
}

func onChildren(step object, only ...string) object {
	step["execute_on_child_nodes"] = true
	if only != nil {
		step["limit_child_node_execution"] = only
	}
	return step
}

func powerStep(name string) object { return object{"interface": "power", "step": name} }

func isReset(call sim.Call) bool { return strings.HasSuffix(call.Path, "ComputerSystem.Reset") }

func TestPowerIsLinkedAsInIronic(t *testing.T) {
	t.Parallel()
	parent := startSite(t).manageableHost(sim.MachineConfig{})
	child, dedicated := parent.addChild(sim.MachineConfig{}), parent.addChild(sim.MachineConfig{})
	grandchild := child.addChild(sim.MachineConfig{})
	dedicated.set(object{"/driver_info/has_dedicated_power_supply": "True"})
	family := []*host{parent, child, grandchild, dedicated}
	var mutex sync.Mutex
	var order []*host
	for _, h := range family {
		h.Intercept(func(call sim.Call) sim.Verdict {
			mutex.Lock()
			defer mutex.Unlock()
			if isReset(call) && !call.After {
				order = append(order, h)
			}
			return sim.Proceed
		})
	}
	switches := func(h *host, target string, want ...*host) {
		t.Helper()
		require.Empty(t, h.power(target).LastError)
		mutex.Lock()
		defer mutex.Unlock()
		names := func(hosts []*host) (names []string) {
			for _, h := range hosts {
				names = append(names, h.Name())
			}
			return names
		}
		assert.Equal(t, names(want), names(order), "%s of %s", target, h.Name())
		order = nil
	}

	switches(dedicated, "power on", dedicated)
	switches(grandchild, "power on", parent, child, grandchild)
	assert.Equal(t, "power on", parent.node().Power)
	assert.Contains(t, parent.lastEvent("power_observed"), "the power-on for its child node "+child.Name())
	switches(parent, "rebooting", parent, parent)
	switches(parent, "power off", grandchild, child, parent)
	assert.Equal(t, "power off", grandchild.node().Power)
	assert.Contains(t, child.lastEvent("errand_received"), "Its parent node "+parent.Name()+" asks for power.power_off")
	switches(parent, "power on", parent)
	switches(child, "power on", child)
	switches(parent, "soft power off", parent)

	child.PressPowerButton() // as the card would lose its power
	child.sql(`UPDATE node_work SET poll_at = now()`)
	child.await(func(n node) bool { return n.Power == "power off" })
	assert.Contains(t, child.lastEvent("power_followed_parent"), parent.Name())
	for _, h := range family {
		assert.Empty(t, h.events("power_surprise"))
	}
}

func TestOperationsSwitchRelativesToo(t *testing.T) {
	t.Parallel()
	parent := startSite(t).manageableHost(sim.MachineConfig{})
	child := parent.addChild(sim.MachineConfig{})
	child.set(object{"/automated_clean": false})
	child.run("provide", "available")
	child.deployDisk()
	assert.Equal(t, "power on", parent.node().Power)

	parent.ask("clean", object{"clean_steps": []object{{"interface": "deploy", "step": "hold"}}})
	parent.awaitState("clean hold")
	assert.Equal(t, "power on", child.node().Power, "the reboot into the agent leaves it on")
	parent.run("unhold", "manageable")
	assert.Equal(t, "power off", child.node().Power)
	assert.Contains(t, child.lastEvent("errand_received"), "as part of the cleaning")
}

func TestAChildThatCannotFollowKeepsItsParentOn(t *testing.T) {
	t.Parallel()
	parent := startSite(t, "--bmc-retry-time", "1s").manageableHost(sim.MachineConfig{PoweredOn: true})
	first := parent.addChild(sim.MachineConfig{PoweredOn: true})
	child := parent.addChild(sim.MachineConfig{PoweredOn: true})
	refused := func(why string) {
		t.Helper()
		n := parent.power("power off")
		assert.Contains(t, n.LastError, "its child node "+child.Name())
		assert.Contains(t, n.LastError, why)
		assert.Zero(t, parent.Snapshot().Resets)
	}

	child.set(object{"/disable_power_off": true})
	refused("disable_power_off")
	child.set(object{"/disable_power_off": false})
	child.ask("clean", object{"disable_ramdisk": true, "clean_steps": []object{
		{"interface": "power", "step": "wait", "args": object{"seconds": 3600}},
	}})
	child.awaitState("clean wait")
	refused(`it is in state "clean wait"`)
	assert.Zero(t, first.Snapshot().Resets, "no child is switched unless all can be")

	child.run("abort", "clean failed")
	child.fault(sim.Faults{BMCError: "the card is asleep"})
	refused("the card is asleep")
	child.fault(sim.Faults{})
	assert.Empty(t, parent.power("power off").LastError)
	assert.Equal(t, "power off", child.node().Power)
}

func TestStepsRunOnChildren(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	parent := s.manageableHost(sim.MachineConfig{})
	// A card may report its host's UUID.
	first, second := parent.addChild(sim.MachineConfig{UUID: parent.UUID()}), parent.addChild(sim.MachineConfig{})
	clean := func(endsIn string, steps ...object) node {
		t.Helper()
		return parent.run("clean", endsIn, object{"clean_steps": steps})
	}

	for entry, status := range map[any]int{first.Name(): 400, 7: 400, uuid.NewString(): 404} {
		step := onChildren(powerStep("power_on"))
		step["limit_child_node_execution"] = []any{entry}
		s.expect(status, "PUT", parent.path("/states/provision"), object{"target": "clean", "clean_steps": []object{step}})
	}
	n := clean("clean failed", powerStep("power_on"), onChildren(object{"interface": "deploy", "step": "erase_devices"}))
	assert.Contains(t, n.LastError, "only power steps and those of its BMC")
	assert.Zero(t, parent.Snapshot().Boots)
	parent.run("manage", "manageable")
	assert.Contains(t, clean("clean failed", onChildren(powerStep("power_on"))).LastError, "must be switched first")
	parent.request(202, "DELETE", "/maintenance", nil)
	parent.run("manage", "manageable")

	clean("manageable", powerStep("power_on"), onChildren(powerStep("power_on")),
		onChildren(object{"interface": "power", "step": "wait", "args": object{"seconds": 0}}),
		onChildren(biosTask(), strings.ToUpper(first.uuid), parent.uuid), onChildren(powerStep("power_off"), second.uuid))
	assert.Equal(t, 1, parent.Snapshot().Boots)
	assert.Equal(t, 2, first.Snapshot().Boots)
	assert.Contains(t, first.lastEvent("errand_received"), "bios.apply_configuration")
	assert.Equal(t, "Disabled", first.biosValue("LogicalProc"))
	assert.Contains(t, parent.lastEvent("child_skipped"), parent.uuid)
	assert.Equal(t, "power on", first.node().Power)
	assert.Equal(t, "power off", second.node().Power)

	parent.run("adopt", "active")
	parent.run("service", "active", object{"service_steps": []object{onChildren(powerStep("reboot"))}})
	assert.Equal(t, []int{1, 3, 2}, []int{parent.Snapshot().Boots, first.Snapshot().Boots, second.Snapshot().Boots})
}

func TestAChildOfAnotherGroupSurvivesCrashesAbortAndDeletion(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	hosts, cards := s.conductor("hosts"), s.conductor("cards", "--conductor-group", "cards")
	hosts.start()
	cards.start()
	parent := s.manageableHost(sim.MachineConfig{PoweredOn: true})
	child := parent.addChild(sim.MachineConfig{PoweredOn: true})
	child.set(object{"/conductor_group": "cards"})
	reboot := object{"clean_steps": []object{onChildren(powerStep("reboot"))}}

	reached, release := child.stall(func(call sim.Call) bool { return isReset(call) && call.After })
	parent.ask("clean", reboot)
	<-reached
	hosts.kill()
	s.killConductor(cards)
	release(sim.Drop)
	hosts.start()
	cards.start()
	parent.settle("manageable")
	assert.Equal(t, 2, child.Snapshot().Resets)
	assert.Len(t, child.events("errand_received"), 1)

	reached, release = child.stall(anyBMCCall)
	parent.ask("clean", reboot)
	<-reached
	parent.run("abort", "clean failed")
	release(sim.Proceed)
	await.Until(t, func() error { return await.Check(child.node().TargetPower == "", "the child is still at work") })
	assert.Contains(t, child.lastEvent("errand_dropped"), "the reboot for its parent node")
	assert.Equal(t, 2, child.Snapshot().Resets)

	parent.run("manage", "manageable")
	reached, _ = child.stall(anyBMCCall)
	parent.ask("clean", reboot)
	<-reached
	child.request(202, "PUT", "/maintenance", object{"reason": "the card is gone"})
	child.request(204, "DELETE", "", nil)
	assert.Contains(t, parent.settle("clean failed").LastError, "it was deleted before it had finished")
}
