//go:build metal3

package metal3

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/integration/bmo"
)

func registerAndInspect(h *host) {
	h.register()
	found := awaitHardware(h)
	require.Len(h.t, found.Storage, 2)
	assert.EqualValues(h.t, 480<<30, found.Storage[0].SizeBytes)
	fromNetwork := !strings.Contains(h.address.Scheme, "virtualmedia")
	for _, nic := range found.NICs {
		assert.Equal(h.t, fromNetwork && nic.MAC == h.MAC(), nic.PXE, "whether the machine booted from %s", nic.MAC)
	}
	assert.Equal(h.t, 1, h.Snapshot().Inspections)
}

func inspectOutOfBand(h *host) {
	bmo.NeedCRD(h.t, "baremetalhosts", "inspectionMode")
	h.register()
	awaitHardware(h)
	assert.Zero(h.t, h.Snapshot().InspectionPosts)
	deleteHost(h)
}

// awaitHardware checks the details that both kinds of inspection find.
func awaitHardware(h *host) *bmo.Hardware {
	found := h.awaitState("available").Status.Hardware
	require.NotNil(h.t, found)
	assert.Equal(h.t, h.Serial(), found.SystemVendor.SerialNumber)
	assert.NotEmpty(h.t, found.SystemVendor.Manufacturer)
	assert.Equal(h.t, 256<<10, found.RAMMebibytes)
	assert.Equal(h.t, "x86_64", found.CPU.Arch)
	assert.Equal(h.t, 64, found.CPU.Count)
	var fitted, reported []string
	for _, nic := range h.NICs() {
		fitted = append(fitted, nic.MAC)
	}
	for _, nic := range found.NICs {
		reported = append(reported, nic.MAC)
	}
	assert.ElementsMatch(h.t, fitted, reported)
	return found
}
