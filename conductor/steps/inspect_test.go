package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func inspectsByBMC(r *rig) {
	r.node.Interfaces["inspect"] = protocolOffering[drivers.Inspector]().Interface
}

func TestInspect(t *testing.T) {
	t.Parallel()
	appliedOnce := func(hostname string, outOfBand bool) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) {
			require.Len(t, r.store.applied, 1)
			assert.Equal(t, hostname, r.store.applied[0].Inventory["hostname"])
			assert.Equal(t, outOfBand, r.store.applied[0].outOfBand)
		}
	}
	byAgent, byBMC := appliedOnce("seen-by-the-agent", false), appliedOnce("seen-by-the-bmc", true)
	const wholeBoot = bootAgent + ", " + releaseAgent
	runCases(t, verb("inspect"), map[string]stepCase{
		"by the agent": {writes: wholeBoot, then: byAgent},
		"by the BMC":   {given: inspectsByBMC, then: byBMC},
		"a crash does not apply the agent's report twice": {
			given: all(before(plan.StepWaitForInventory, verb("inspect")), loseLeaseAfterIntent), plan: resumed,
			writes: releaseAgent, then: byAgent,
		},
		"nor the BMC's": {given: all(inspectsByBMC, loseLeaseAfterIntent), then: byBMC},
		"a report that is refused is not marked as applied": {
			given: all(inspectsByBMC, func(r *rig) { r.store.reportErr = errRefused }), fails: "says no",
			then: func(t *testing.T, r *rig) { assert.Nil(t, r.store.load().Progress.Intent) },
		},
		"a node with no port is named to its agent": {
			given: func(r *rig) { r.tools.FastTrack, r.store.ports = true, nil }, writes: bootAgent,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, kernelLine(r), "/v1/continue_inspection?node_uuid="+r.node.UUID)
			},
		},
		"a BMC that does not list its interfaces is only a warning": {
			given: next("read addresses", refused), writes: wholeBoot, warns: "step_failed", then: byAgent,
		},
		"an agent that sends nothing": {
			given: agentNeverStarts, writes: bootAgent,
			fails: "to send its inventory", problem: model.ProblemAgentSilent,
		},
	})
}

func TestAnUnknownMachineBootsAnAgentThatReports(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record, err := r.tools.DiscoveryRecord(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, r.digest("/ramdisk"), record.Ramdisk.SHA256)
	assert.Contains(t, record.Params, "ipa-inspection-callback-url="+apiURL+"/v1/continue_inspection")
}
