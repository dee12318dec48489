package conductor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
)

func (s *site) addChild(state model.State) *site {
	parent, child := s.node().UUID, s.withNode(s.addNode(state))
	child.edit(func(node *model.Node) {
		node.ParentNode, node.DriverInfo = &parent, model.Object{"redfish_address": "127.0.0.1"}
	})
	return child
}

func TestAWaitForABusyChildUsesUpNoneOfTheParentsPowerTimeout(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.stuck = true
	child := s.addChild(model.CleanWait)
	cleaning := planOf(model.OpClean, plan.StepPause)
	cleaning.Steps[0].Seconds = 3600
	child.give(cleaning)
	s.askPower(model.PowerOff)
	s.runFor(2 * time.Second)
	require.NotNil(t, s.plan(), s.node().LastError)
	require.Contains(t, s.plan().Progress.WaitingFor, "to be free")

	child.edit(func(node *model.Node) { node.Power = model.PowerOff })
	assert.GreaterOrEqual(t, s.runToTheEnd(), s.holder.Tools.PowerTimeout)
	assert.Contains(t, s.node().LastError, "to report power off")
}

func TestAParentThatLosesItsMachineToADuplicateLeavesItsChildrenOn(t *testing.T) {
	s := newSite(t, model.Available)
	child := s.addChild(model.Active)
	for _, twin := range []*site{s, s.withNode(s.addNode(model.Active))} {
		twin.edit(func(node *model.Node) { node.MachineIdentities = []string{"127.0.0.2:443"} })
	}
	s.give(planOf(model.OpPower, plan.StepPowerOff)) // as after its first check
	s.runToTheEnd()
	assert.Contains(t, s.node().LastError, "is the same machine")
	assert.Empty(t, s.machine.asked())
	assert.Equal(t, model.PowerOn, child.node().Power)
}
