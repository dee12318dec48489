package explain

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/internal/access"
)

func TestEveryOperatorGetsAWayOutOfAPowerFailure(t *testing.T) {
	for name, want := range map[string]string{
		"default~worker": "deletion has already begun, detaching does nothing: delete the node",
		"worker":         "cannot detach a host",
	} {
		ways := fmt.Sprint(waysOut(&model.NodeDetails{
			Status: model.Status{Name: name, State: model.Active},
			Node: &model.Node{
				State: model.Active, Maintenance: true, Fault: model.PowerFailure,
				Interfaces: map[string]string{"inspect": "inspector"},
			},
		}, powerFailure, access.Unlimited))
		assert.Contains(t, ways, want)
		assert.Contains(t, ways, "baremetal node delete "+name)
	}
}
