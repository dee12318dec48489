package conductor

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
)

const bmcRequestTimeout = 10 * time.Minute

func (s *site) queue(name string) (id int64) {
	s.change(func(tx *db.Tx, node *model.Node) (err error) {
		request := model.BMCRequest{Name: name, AskedBy: dbtest.Tester}
		id, err = tx.QueueBMCRequest(s.Context(), node.ID, request, bmcRequestTimeout)
		return err
	})
	return id
}

func (s *site) reply(id int64) *model.BMCReply {
	reply, err := s.store.BMCReply(s.Context(), id)
	require.NoError(s, err)
	return reply
}

func TestBMCRequestsAreAllAnsweredAndOnlyChangesAreRecorded(t *testing.T) {
	s := newSite(t, model.Active)
	read, write := s.queue(steps.RequestBootDevice), s.queue(steps.RequestInjectNMI)
	require.Equal(t, 1, s.runDue())
	assert.Equal(t, &model.BMCReply{Device: "pxe", Persistent: true}, s.reply(read))
	assert.Equal(t, &model.BMCReply{}, s.reply(write))
	assert.Empty(t, s.reasons(steps.RequestBootDevice))
	assert.Equal(t, dbtest.Tester, s.reason(steps.RequestInjectNMI).Actor)
	assert.Empty(t, s.details().Holder)
	assert.Zero(t, s.runDue())
}

func TestABMCRequestsFailureBecomesARefusal(t *testing.T) {
	s := newSite(t, model.Active)
	for failure, want := range map[error]model.Refusal{
		errRefused:             {Kind: model.Invalid, Text: "The BMC refuses"},
		drivers.ErrUnsupported: {Kind: model.Unsupported, Text: "Not supported"},
		drivers.ErrNotFound:    {Kind: model.NotFound, Text: "Not found"},
		drivers.ErrBusy:        {Kind: model.Unavailable, Text: "Busy"},
		drivers.ErrCredentials: {Kind: model.Invalid, Text: "Credentials refused"},
	} {
		s.machine.fail(callNMI, failure)
		id := s.queue(steps.RequestInjectNMI)
		s.runDue()
		assert.Equal(t, &model.BMCReply{Refusal: &want}, s.reply(id))
	}
	assert.Equal(t, slices.Repeat([]string{callIdentify, callNMI}, 5), s.machine.asked(), "none is retried")
	assert.Empty(t, s.reasons(steps.RequestInjectNMI))

	unknown := s.queue("teleport")
	s.runDue()
	assert.Equal(t, model.Unsupported, s.reply(unknown).Refusal.Kind)
}

func TestABMCRequestDoesNotChangeAMachineThatAnotherNodeUses(t *testing.T) {
	s := newSite(t, model.Manageable)
	for _, nodeID := range []int64{s.nodeID, s.addNode(model.Active)} {
		s.withNode(nodeID).edit(func(node *model.Node) { node.MachineIdentities = []string{machineIdentity} })
	}
	read, write := s.queue(steps.RequestBootDevice), s.queue(steps.RequestInjectNMI)
	s.runDue()
	assert.Nil(t, s.reply(read).Refusal)
	assert.ErrorContains(t, s.reply(write).Refusal, "is the same machine")
	assert.Equal(t, []string{callIdentify}, s.machine.asked())
}

func TestABMCRequestLeavesAWaitingPlanWaiting(t *testing.T) {
	s := newSite(t, model.Available)
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPrepareAgent, plan.StepWaitForAgent))
	s.runDue()
	id := s.queue(steps.RequestBootDevice)
	s.runDue()
	assert.NotNil(t, s.reply(id))
	assert.Equal(t, plan.StepWaitForAgent, s.plan().Current().Name)
}

func TestABMCRequestThatItsClientGaveUpIsNotSent(t *testing.T) {
	s := newSite(t, model.Active)
	id := s.queue(steps.RequestInjectNMI)
	s.clock.Advance(bmcRequestTimeout)
	s.runDue()
	assert.Nil(t, s.reply(id))
	assert.Empty(t, s.machine.asked())
}

func TestABMCRequestIsNotRepeatedAfterACrash(t *testing.T) {
	s := newSite(t, model.Active, shortLeases)
	process, crash := context.WithCancel(t.Context())
	defer crash()
	s.machine.once(callNMI, func(context.Context) error { crash(); return nil })
	id := s.queue(steps.RequestInjectNMI)
	s.claim(process, false)
	s.takeOver()
	assert.ErrorContains(t, s.reply(id).Refusal, "may or may not have carried it out")
	assert.Equal(t, []string{callIdentify, callNMI}, s.machine.asked())
}
