package steps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/pxe"
	"unironic/pxe/cache"
)

const otherBootURL = "http://other.example"

// withEmptyCache has the next conductor run on another host.
func withEmptyCache(r *rig) {
	files, err := cache.Open(cache.Config{Dir: r.t.TempDir()})
	require.NoError(r.t, err)
	r.t.Cleanup(files.Close)
	r.tools.Cache, r.tools.Preparer = files, pxe.NewPreparer(files, pxe.PreparerConfig{})
}

func withOtherBytes(r *rig) {
	withEmptyCache(r)
	r.files["/kernel"] += ", newer"
	r.files["/live.iso"] += ", newer"
}

func refuseISO(r *rig) {
	r.store.boot.RefusedFiles = []model.RefusedFile{{Name: "ISO", Cause: "it has changed"}}
}

func refusedAndChanged(r *rig) { r.after(time.Minute, func() { all(withOtherBytes, refuseISO)(r) }) }

func processIsGone(urls ...string) func(*rig) {
	return func(r *rig) {
		gone := model.ProcessStatus{URLs: urls, ServesBoot: true, SeenAt: r.now, Gone: true}
		r.store.processes = append(r.store.processes, gone)
		r.advance(time.Second)
	}
}

func TestALostBootIsPreparedAgain(t *testing.T) {
	t.Parallel()
	const again, insert = "boot_prepared_again", "insert cdrom"
	rebootISO := ", power off, eject cdrom, " + bootAgent
	atOtherAddress := func(r *rig) { r.tools.BootURL = otherBootURL }
	inWait := func(changes ...func(*rig)) func(*rig) {
		return all(firstBootFails, whenNext(plan.StepWaitForAgent, all(changes...)))
	}
	leftAlone := func(writes string, given ...func(*rig)) stepCase {
		given = append(given, func(r *rig) { r.tools.POSTTime = time.Hour })
		return stepCase{given: all(given...), writes: writes, fails: "timeout", problem: model.ProblemAgentSilent}
	}
	bootsNewKernel := func(t *testing.T, r *rig) { assert.Equal(t, r.digest("/kernel"), r.bootRecord().Kernel.SHA256) }
	insertedFrom := func(url string) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Equal(t, r.bootRecord().ISOURL(url), r.bmc.media["cdrom"]) }
	}
	runCases(t, untilTheAgentCalls(model.OpClean), map[string]stepCase{
		"another conductor inserts the URL of the one with the files": {
			given: whenNext(plan.StepInsertMedia, atOtherAddress), writes: bootAgent, then: insertedFrom(bootURL),
		},
		"unless that one is gone": {
			given:  whenNext(plan.StepInsertMedia, all(atOtherAddress, processIsGone(bootURL))),
			writes: bootAgent, warns: again, then: insertedFrom(otherBootURL),
		},
		"or the BMC does not take it": {
			given:  all(whenNext(plan.StepInsertMedia, atOtherAddress), next("insert", failsWith(os.ErrNotExist))),
			writes: insert + ", " + bootAgent, warns: again, then: insertedFrom(otherBootURL),
		},
		"the bytes are gone before the start": {
			given:  whenNext(plan.StepStartMachine, all(withOtherBytes, processIsGone())),
			writes: insert + ", boot cdrom, eject cdrom, " + bootAgent, warns: again, then: bootsNewKernel,
		},
		"a file was refused, and has changed": {
			given: inWait(withOtherBytes, refuseISO), writes: bootAgent + rebootISO, warns: again, then: bootsNewKernel,
		},
		"a file was refused while its process was away": {
			given: inWait(refuseISO, processIsGone()), writes: bootAgent + rebootISO, warns: again,
		},
		"the agent has no API to call": {
			given: inWait(processIsGone(apiURL), func(r *rig) {
				r.tools.APIURL = "http://other-api.example"
				r.store.reach(model.MilestoneLookup)
			}),
			writes: bootAgent + rebootISO, warns: again,
		},
		"a network boot was cut off": {
			given:  all(withBasicBMC, inWait(reached(pxe.MilestoneScript), processIsGone())),
			writes: bootFromNetwork + ", " + retryNetwork, warns: again,
		},
		"the BMC may have given up during a restart": {
			given: inWait(processIsGone()), writes: bootAgent + rebootISO, warns: again, takes: 13 * time.Minute,
		},
		"an inspection": {
			given: all(firstBootFails, refusedAndChanged), writes: bootAgent + rebootISO, warns: again,
			plan: func(r *rig) *model.Plan {
				steps := plan.BootSequence(r.node, plan.StepPrepareAgent, false)
				steps = append(steps, plan.Named(plan.StepWaitForInventory)...)
				return &model.Plan{Operation: model.OpInspect, Steps: steps}
			},
		},
		"a live ISO, up to its start": {
			given: all(withLiveISO, whenNext(plan.StepInsertMedia, all(withOtherBytes, processIsGone()))),
			plan:  verb("active"), writes: insert + ", boot cdrom always, power on", warns: again,
			then: func(t *testing.T, r *rig) { assert.Equal(t, r.digest("/live.iso"), r.bootRecord().ISO.SHA256) },
		},
		"not for ever": {
			given: all(agentNeverStarts, func(r *rig) {
				r.beforeAttempt = func() {
					if r.store.load().Current().Name == plan.StepWaitForAgent {
						all(refuseISO, processIsGone())(r)
					}
				}
			}),
			writes: bootAgent + strings.Repeat(rebootISO, maxLostBoots),
			warns:  again + strings.Repeat(", "+again, maxLostBoots-1),
			fails:  "timeout", problem: model.ProblemAgentSilent,
		},

		"a restart during what may be a long POST": leftAlone(bootAgent, inWait(processIsGone(bootURL, apiURL))),
		"an address that another process has too": leftAlone(bootAgent, inWait(processIsGone(bootURL), atOtherAddress,
			func(r *rig) {
				r.store.processes = append(r.store.processes, model.ProcessStatus{URLs: []string{bootURL}})
			})),
		"a refusal that the same bytes would meet again": leftAlone(bootAgent, inWait(refuseISO)),
		"a network boot that has all its files": leftAlone(bootFromNetwork, withBasicBMC,
			inWait(reached(pxe.MilestoneScript), reached(pxe.MilestoneRamdisk), processIsGone())),
	})
}

func TestAFileThatOnlyAnotherHostHadLosesTheBoot(t *testing.T) {
	t.Parallel()
	r, folder := newRig(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kernel"), []byte("that host's"), 0o600))
	files, err := cache.Open(cache.Config{Dir: t.TempDir(), FileRoots: []string{folder}})
	require.NoError(t, err)
	defer files.Close()
	own := r.tools.DeployKernel
	r.tools.Preparer, r.tools.DeployKernel = pxe.NewPreparer(files, pxe.PreparerConfig{}),
		plan.ByArch{"": "file://" + folder + "/kernel"}
	firstBootFails(r)
	r.prepare(untilTheAgentCalls(model.OpClean), plan.StepWaitForAgent)

	r.tools.DeployKernel = own
	all(withEmptyCache, refuseISO)(r)
	require.Nil(t, r.run(resumed(r)))
	assert.Equal(t, r.digest("/kernel"), r.bootRecord().Kernel.SHA256)
}

func TestALostBootIsLeftAloneIfARestartCannotHelp(t *testing.T) {
	t.Parallel()
	for name, given := range map[string]func(*rig){
		"agent power":        func(r *rig) { r.node.Interfaces["power"] = "agent" },
		"fake power":         func(r *rig) { r.node.Interfaces["power"] = plan.FakeInterface },
		"an agent that runs": func(r *rig) { r.store.boot.Agent.URL = "https://agent.example" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			agentNeverStarts(r)
			r.prepare(untilTheAgentCalls(model.OpClean), plan.StepWaitForAgent)
			all(refuseISO, processIsGone(), given)(r)
			run := r.newRun(r.store.load())
			cause, err := run.whyLost(t.Context(), r.store.boot, r.bootRecord(), awaitingAgent)
			require.NoError(t, err)
			require.NotEmpty(t, cause)
			result, err := run.orRetryBoot(t.Context(), r.store.boot, r.bootRecord(), wait("", time.Hour, 0, ""))
			require.NoError(t, err)
			assert.Empty(t, result.Expand)
		})
	}
}
