package plan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestWhichPowerOffsTakeTheChildrenDown(t *testing.T) {
	t.Parallel()
	node := &model.Node{Interfaces: map[string]string{"power": "redfish", "boot": "ipxe", "deploy": "direct"}}
	request := func(target model.Power) *model.Plan {
		work, _, _ := Power(node, target, 0)
		return work
	}
	in := func(operation model.Operation, steps []model.Step) *model.Plan {
		return &model.Plan{Operation: operation, Steps: steps}
	}
	partOf := func(kind, name string) []model.Step {
		return partsOf(model.RequestedStep{Interface: kind, Name: name}, RebootAgentSequence(node, false))
	}
	for name, test := range map[string]struct {
		work *model.Plan
		want bool
	}{
		"power off":               {request(model.PowerOff), true},
		"reboot":                  {request(model.Reboot), false},
		"undeploy":                {Undeploy(node), true},
		"the start of a deploy":   {in(model.OpDeploy, partOf("deploy", "deploy")), true},
		"the start of a rescue":   {in(model.OpRescue, RebootAgentSequence(node, true)), true},
		"the start of a cleaning": {in(model.OpClean, RebootAgentSequence(node, false)), false},
		"the end of a cleaning":   {in(model.OpClean, PowerOffSequence(node)), true},
		"the step power_off":      {in(model.OpService, partOf("deploy", "power_off")), true},
		"the step reboot":         {in(model.OpService, partOf("power", "reboot")), false},
		"a BIOS step's reboot":    {in(model.OpDeploy, partOf("bios", "factory_reset")), false},
		"a change of boot mode":   {in(model.OpReconfigure, SwitchOffSequence(false)), false},
	} {
		test.work.Next = slices.IndexFunc(test.work.Steps, func(step model.Step) bool { return step.Name == StepPowerOff })
		assert.Equal(t, test.want, SwitchesRelatives(test.work, model.PowerOff), name)
	}
}

func TestWhatAChildCannotDoForItsParent(t *testing.T) {
	t.Parallel()
	parent := &model.Node{UUID: "host"}
	for want, test := range map[string]struct {
		kind, step string
		change     func(*model.Node)
	}{
		"hold cannot run":          {"power", "hold", func(*model.Node) {}},
		"this is neither":          {"deploy", "erase_devices", func(*model.Node) {}},
		"needs the bios_interface": {"bios", "factory_reset", func(n *model.Node) { n.Interfaces["bios"] = "no-bios" }},
		"it is in maintenance":     {"bios", "factory_reset", func(n *model.Node) { n.Maintenance = true }},
		"stale record":             {"power", "reboot", func(n *model.Node) { n.Fault = model.StaleRecord }},
		"disable_power_off":        {"power", "power_off", func(n *model.Node) { n.DisablePowerOff = true }},
		"redfish_address":          {"power", "power_on", func(n *model.Node) { n.DriverInfo = nil }},
	} {
		child := &model.Node{
			ParentNode: &parent.UUID, DriverInfo: model.Object{"redfish_address": "bmc"},
			Interfaces: map[string]string{"power": "redfish", "bios": "redfish", "deploy": "direct"},
		}
		test.change(child)
		_, _, err := Settings{}.ErrandPlan(child, parent, model.RequestedStep{Interface: test.kind, Name: test.step})
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAbortWaitsOnlyForAChildThatIsBeingChanged(t *testing.T) {
	t.Parallel()
	waitingFor := func(kind, name string, sent *model.SentErrand) *model.Plan {
		requested := model.RequestedStep{Interface: kind, Name: name, OnChildren: true}
		return &model.Plan{
			Operation: model.OpClean, Steps: partsOf(requested, Named(StepRunOnChild)), Progress: model.Progress{Errand: sent},
		}
	}
	assert.True(t, Uninterruptible(waitingFor("firmware", "update", &model.SentErrand{})))
	assert.False(t, Uninterruptible(waitingFor("firmware", "update", nil)))
	assert.False(t, Uninterruptible(waitingFor("power", "reboot", &model.SentErrand{})))
}
