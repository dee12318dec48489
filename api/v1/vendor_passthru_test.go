package v1_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/drivers/sim"
)

func TestIPMIVendorMethods(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	machine, err := newRack(t).Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	s.CreateNode("n", obj{"driver": "ipmi", "driver_info": machine.IPMIDriverInfo()})
	const vendor = "/v1/nodes/n/vendor_passthru"
	history := func() string { return s.Get("/v1/nodes/n/history").Raw }

	assert.Equal(t, "ipmitool", s.Get("/v1/nodes/n").Body["vendor_interface"])
	methods := s.Get(vendor + "/methods").Body
	assert.Len(t, methods, 2)
	for _, name := range []string{"send_raw", "bmc_reset"} {
		assert.Subset(t, methods[name], obj{"http_methods": []any{"POST"}, "async": true,
			"require_exclusive_lock": true})
		s.Expect(http.StatusBadRequest, "GET", vendor+"/"+name, nil)
	}
	for _, bad := range []any{nil, "", "0x00", "0x00 0x02 on", 6, []any{0, 2, 1}} {
		assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", vendor+"/send_raw", obj{"raw_bytes": bad}).Fault(),
			"raw_bytes")
	}
	assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", vendor+"/bmc_reset", obj{"warm": "tepid"}).Fault(),
		"warm")
	assert.NotContains(t, history(), "A client asked")

	assert.Empty(t, s.Expect(http.StatusAccepted, "POST", vendor+"?method=send_raw",
		obj{"raw_bytes": "0x00 0x02 0x01"}).Raw)
	assert.True(t, machine.Snapshot().PoweredOn)
	assert.Contains(t, history(), "raw IPMI command 0x00 0x02")
	assert.NotContains(t, history(), "failed")

	s.Expect(http.StatusAccepted, "POST", vendor+"/send_raw", obj{"raw_bytes": "0x30 0x7e 0x5e 0xc2"})
	assert.Regexp(t, "send_raw failed.*Invalid command", history())
	assert.NotContains(t, history(), "0x5e", "the data may be a password")

	s.Expect(http.StatusAccepted, "POST", vendor+"/bmc_reset", nil)
	assert.Contains(t, history(), "warm reset")
	assert.NotContains(t, history(), "cold reset")
	s.Expect(http.StatusAccepted, "POST", vendor+"/bmc_reset", obj{"warm": "False"})
	assert.Contains(t, history(), "cold reset")
	assert.NotContains(t, history(), "bmc_reset failed")

	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/vendor_interface", "no-vendor"))
	assert.Empty(t, s.Get(vendor+"/methods").Body)
	assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", vendor+"/bmc_reset", nil).Fault(), "No handler")
	s.Run("n", "manage")
}

func TestARawCommandCannotReachAnotherNodesMachine(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	machine, err := newRack(t).Add(sim.MachineConfig{IPMI: true, PoweredOn: true})
	require.NoError(t, err)
	for _, name := range []string{"in-use", "duplicate"} {
		s.CreateNode(name, obj{"driver": "ipmi", "driver_info": machine.IPMIDriverInfo()})
	}
	s.Run("in-use", "manage", "adopt")
	refusal := s.Expect(http.StatusBadRequest, "POST", "/v1/nodes/duplicate/vendor_passthru/send_raw",
		obj{"raw_bytes": "0 2 0"})
	assert.Contains(t, refusal.Fault(), "in-use")
	assert.True(t, machine.Snapshot().PoweredOn)
}
