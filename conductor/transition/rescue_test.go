package transition

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

func TestARescuesPasswordEndsWithIt(t *testing.T) {
	t.Parallel()
	for _, events := range [][]lifecycle.Event{{lifecycle.Done}, {lifecycle.Fail}, {lifecycle.Wait, lifecycle.Abort}} {
		node := &model.Node{
			State: model.Active, Interfaces: map[string]string{"rescue": "agent"},
			InstanceInfo: model.Object{"rescue_password": "p", "hashed_rescue_password": "h", "other": "x"},
		}
		require.NoError(t, apply(node, lifecycle.Rescue))
		for _, event := range events {
			assert.Len(t, node.InstanceInfo, 3)
			require.NoError(t, apply(node, event))
		}
		assert.Equal(t, model.Object{"other": "x"}, node.InstanceInfo, events)
	}
}
