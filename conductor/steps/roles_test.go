package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// wasDown has a role go down in a minute.
func wasDown(role model.Role, length time.Duration) func(*rig) {
	return func(r *rig) {
		from := r.now.Add(time.Minute)
		r.store.outages = append(r.store.outages, model.Outage{From: from, To: from.Add(length), Role: role})
	}
}

func TestAnIdleAgentStaysFreshWhileTheAPIIsDown(t *testing.T) {
	t.Parallel()
	for role, reused := range map[model.Role]bool{model.RoleAPI: true, model.RoleBoot: false} {
		r := newRig(t)
		r.tools.FastTrack = true
		before(plan.StepExpandRequested, verb("provide"))(r)
		require.NotNil(t, r.node.Agent.LastHeartbeat)
		heard := *r.node.Agent.LastHeartbeat
		wasDown(role, plan.FastTrackWindow)(r)
		r.advance(plan.FastTrackWindow + 2*time.Minute)
		r.node.Agent.LastHeartbeat = &heard
		got, err := r.newRun(r.store.load()).agentIsReusable(t.Context())
		require.NoError(t, err)
		assert.Equal(t, reused, got, role)
	}
}
