package v1_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/api/apitest"
)

func TestTheFakeBIOSKeepsWhatItWasLastGiven(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	s.Run("n", "manage")
	namesAfter := func(step string, args obj) []any {
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{
			"target": "clean", "clean_steps": []any{obj{"interface": "bios", "step": step, "args": args}},
		})
		assert.Nil(t, s.Settle("n")["last_error"])
		return s.Get("/v1/nodes/n/bios").Column("bios", "name")
	}
	for _, name := range []any{"a", "b"} {
		assert.Equal(t, []any{name},
			namesAfter("apply_configuration", obj{"settings": []any{obj{"name": name, "value": 1}}}))
	}
	assert.Empty(t, namesAfter("factory_reset", obj{}))
}

func TestMediaWithoutADriveFailInLastError(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	s.Expect(http.StatusNoContent, "POST", "/v1/nodes/n/vmedia", obj{"device_type": "cdrom", "image_url": s.URL})
	assert.Contains(t, s.Settle("n")["last_error"], "attach virtual media")
}

func TestTheNoopDeployNeedsNoImageAndNoAgent(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n", obj{"driver": "manual-management", "deploy_interface": "noop", "power_interface": "fake"})
	s.Run("n", "manage", "provide", "active")
	assert.Equal(t, "active", s.Settle("n")["provision_state"])
}
