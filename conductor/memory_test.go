package conductor

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/budget"
)

// crowdedSite has a node with a large extra, and a memory budget that other work has taken until release is called.
func crowdedSite(t *testing.T) (s *site, release func()) {
	admitted := budget.New(time.Millisecond)
	s = newSite(t, model.Active, func(cfg *Config) { cfg.Budget = admitted })
	s.edit(func(node *model.Node) { node.Extra = model.Object{"text": strings.Repeat("x", 1<<20)} })
	other := admitted.Work.Open()
	require.NoError(t, other.Grow(t.Context(), 1<<30))
	t.Cleanup(func() { assert.Zero(t, admitted.Held()) })
	return s, other.Release
}

func TestAPollDoesNotWaitForALargeExtraAndKeepsIt(t *testing.T) {
	s, release := crowdedSite(t)
	s.poll(1)
	assert.Equal(t, []string{callRead}, s.machine.calls)

	release()
	s.machine.power = drivers.PowerOff
	s.poll(1)
	assert.Equal(t, model.PowerOff, s.node().Power)
	assert.Len(t, s.node().Extra["text"], 1<<20)
}

func TestWorkThatGetsNoMemoryStaysDueAndBlamesNobody(t *testing.T) {
	s, release := crowdedSite(t)
	s.askPower(model.PowerOff)
	require.Equal(t, 1, s.runDue())
	assert.Empty(t, s.machine.calls)
	assert.Empty(t, s.node().LastError)

	release()
	require.NoError(t, s.holder.reconcile(t.Context()))
	s.runToTheEnd()
	assert.Equal(t, model.PowerOff, s.node().Power)
	assert.Empty(t, s.node().LastError)
}
