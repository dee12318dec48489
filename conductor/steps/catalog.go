package steps

import (
	"context"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// Definition is a step's code, and how the conductor is to run it.
type Definition struct {
	Run stepFunc
	// Waits marks a step that depends on the agent or a queue. While it waits the node is in a wait
	// state, where it can be aborted, and maintenance keeps it from starting.
	Waits bool
	// OnAgent marks a step that puts the node in its wait state before it has had to wait.
	OnAgent bool
	// Optional marks a step whose failure is only a warning.
	Optional bool
	// Timeout bounds one attempt.
	Timeout time.Duration
	// RetryBudget is how long failures that may pass are retried, from the first.
	RetryBudget time.Duration
	// FailsQuickly marks a step whose verdict must come within 30 s, if the device answers or refuses connections.
	FailsQuickly bool
}

const (
	attemptTimeout = 2 * time.Minute
	// agentAttemptTimeout covers a few requests to an agent that is slow to answer.
	agentAttemptTimeout = 10 * time.Minute
	// bmcTimeout is a backstop. Each request has its own timeout, and an attempt may make hundreds.
	bmcTimeout      = time.Hour
	downloadTimeout = time.Hour
	// verifyRetryBudget outlasts a BMC's hiccup.
	verifyRetryBudget   = 15 * time.Second
	downloadRetryBudget = 15 * time.Second
	// changeRetryFactor outlasts a BMC's restart into its new firmware.
	changeRetryFactor = 20
)

// Definition returns the step of that name.
func (t *Tools) Definition(name string) (Definition, bool) {
	agentPatience := min(5*t.RetryTime, t.AgentTimeout)
	switch name {
	case plan.StepVerify:
		return Definition{Run: (*Run).verify, Timeout: bmcTimeout, RetryBudget: min(verifyRetryBudget, t.RetryTime), FailsQuickly: true}, true
	case plan.StepReadFacts:
		return Definition{Run: (*Run).readFacts, Optional: true, Timeout: bmcTimeout, RetryBudget: min(verifyRetryBudget, t.RetryTime)}, true
	case plan.StepClearOverride:
		return Definition{Run: (*Run).clearOverride, Optional: true, Timeout: bmcTimeout, RetryBudget: t.RetryTime}, true
	case plan.StepRearmOverride: // As in Ironic, the machine is switched on all the same.
		return Definition{Run: (*Run).rearmOverride, Optional: true, Timeout: bmcTimeout, RetryBudget: t.RetryTime}, true
	case plan.StepCollectLogs:
		return Definition{Run: (*Run).collectLogs, Optional: true, Timeout: logsTimeout}, true
	case plan.StepWaitForIdleAgent:
		return Definition{Run: (*Run).waitForAgent, Waits: true, Optional: true, Timeout: attemptTimeout}, true
	}
	for _, group := range []struct {
		steps map[string]stepFunc
		like  Definition
	}{
		{machineSteps, Definition{Timeout: bmcTimeout, RetryBudget: t.RetryTime}},
		{downloadSteps, Definition{Timeout: downloadTimeout, RetryBudget: min(downloadRetryBudget, t.RetryTime)}},
		{waitingSteps, Definition{Waits: true, Timeout: agentAttemptTimeout, RetryBudget: agentPatience}},
		{agentSteps, Definition{Waits: true, OnAgent: true, Timeout: agentAttemptTimeout, RetryBudget: agentPatience}},
		{changeSteps, Definition{Waits: true, Timeout: bmcTimeout, RetryBudget: changeRetryFactor * t.RetryTime}},
	} {
		if group.like.Run = group.steps[name]; group.like.Run != nil {
			return group.like, true
		}
	}
	return Definition{}, false
}

// DuringChange adapts a step to a firmware update under way, in which the BMC may restart at any moment.
func (t *Tools) DuringChange(definition Definition, work *model.Plan) Definition {
	if work.Change == nil || !plan.MayRestartBMC(work.Change.Subject) || !slices.Contains(rebootSteps, work.Current().Name) {
		return definition
	}
	step := definition.Run
	definition.RetryBudget = changeRetryFactor * t.RetryTime
	definition.Run = func(r *Run, ctx context.Context) (Result, error) {
		result, err := step(r, ctx)
		return result, r.duringUpdate(err)
	}
	return definition
}

// rebootSteps are those of the reboot that applies a job.
var rebootSteps = []string{
	plan.StepStopInstance, plan.StepPowerOff, plan.StepBeforePOST, plan.StepStartMachine, plan.StepCheckBoot, plan.StepEjectMedia, plan.StepInsertMedia,
	plan.StepSetBootDevice, plan.StepRearmOverride,
}

type stepFunc = func(*Run, context.Context) (Result, error)

var machineSteps = map[string]stepFunc{
	plan.StepCheckMachine:   (*Run).checkMachine,
	plan.StepCheckAdoption:  (*Run).checkAdoption,
	plan.StepPowerOn:        (*Run).powerOn,
	plan.StepPowerOff:       (*Run).powerOff,
	plan.StepShutDown:       (*Run).shutDown,
	plan.StepRestart:        (*Run).restart,
	plan.StepSoftRestart:    (*Run).softRestart,
	plan.StepStartMachine:   (*Run).startMachine,
	plan.StepBootAgent:      (*Run).bootAgent,
	plan.StepEjectMedia:     (*Run).ejectMedia,
	plan.StepInsertMedia:    (*Run).insertMedia,
	plan.StepInsertDrive:    (*Run).insertConfigDrive,
	plan.StepSetBootDevice:  afterPendingChange((*Run).setBootDevice),
	plan.StepBootFromDisk:   afterPendingChange((*Run).bootFromDisk),
	plan.StepEndBoot:        (*Run).endBoot,
	plan.StepReleaseAgent:   (*Run).releaseAgent,
	plan.StepDropIdleAgent:  (*Run).dropIdleAgent,
	plan.StepShutDownAgent:  (*Run).shutDownAgent,
	plan.StepHold:           (*Run).hold,
	plan.StepStopInstance:   (*Run).shutDownInstance,
	plan.StepBeforePOST:     (*Run).noteBeforePOST,
	plan.StepWaitForPOST:    (*Run).waitForPOST,
	plan.StepCheckBoot:      (*Run).checkBoot,
	plan.StepCheckRequested: (*Run).checkRequested,
	plan.StepReadInventory:  (*Run).readInventory,

	plan.StepStageBIOS:       afterPendingChange((*Run).stageBIOS),
	plan.StepResetBIOS:       afterPendingChange((*Run).resetBIOS),
	plan.StepUpdateFirmware:  (*Run).updateFirmware,
	plan.StepCreateVolumes:   (*Run).createVolumes,
	plan.StepDeleteVolumes:   (*Run).deleteVolumes,
	plan.StepEndChange:       (*Run).endChange,
	plan.StepSecureBootOn:    afterPendingChange((*Run).enableSecureBoot),
	plan.StepSecureBootOff:   afterPendingChange((*Run).disableSecureBoot),
	plan.StepResetBootKeys:   (*Run).resetSecureBootKeys,
	plan.StepSetBootMode:     afterPendingChange((*Run).setBootMode),
	plan.StepMatchBootMode:   afterPendingChange((*Run).matchBootMode),
	plan.StepConfirmSetting:  (*Run).confirmBootSetting,
	plan.StepFetchFirmware:   (*Run).fetchUncheckedFirmware,
	plan.StepPrepareRAID:     (*Run).prepareRAID,
	plan.StepFreeDrives:      (*Run).freeDrives,
	plan.StepClearForeign:    (*Run).clearForeign,
	plan.StepSetRAIDMode:     (*Run).setRAIDMode,
	plan.StepRestartBMC:      (*Run).restartBMC,
	plan.StepClearJobs:       (*Run).clearJobs,
	plan.StepSetClock:        (*Run).setClock,
	plan.StepVerifyClock:     (*Run).verifyClock,
	plan.StepSendRaw:         (*Run).sendRaw,
	plan.StepAttachMedia:     (*Run).attachMedia,
	plan.StepRestoreInstance: (*Run).restoreInstance,
	plan.StepInstanceIsUp:    (*Run).instanceIsUp,
}

var downloadSteps = map[string]stepFunc{
	plan.StepCheckImage:      (*Run).checkImage,
	plan.StepServeImage:      (*Run).serveImage,
	plan.StepPrepareAgent:    (*Run).prepareAgentBoot,
	plan.StepPrepareInstance: (*Run).prepareInstanceBoot,
}

var waitingSteps = map[string]stepFunc{
	plan.StepTakeCleanSlot:   (*Run).takeCleanSlot,
	plan.StepExpandRequested: (*Run).expandRequested,
	plan.StepPause:           (*Run).pause,
}

var agentSteps = map[string]stepFunc{
	plan.StepWaitForAgent:      (*Run).waitForAgent,
	plan.StepRunAgentStep:      (*Run).runAgentStep,
	plan.StepInstallBootloader: (*Run).installBootloader,
	plan.StepWaitForInventory:  (*Run).waitForInventory,
	plan.StepFinalizeRescue:    (*Run).finalizeRescue,
}

var changeSteps = map[string]stepFunc{
	plan.StepFollowTask:          (*Run).followTask,
	plan.StepConfirmChange:       (*Run).confirmChange,
	plan.StepConfirmBIOS:         (*Run).confirmBIOS,
	plan.StepConfirmReset:        (*Run).confirmBIOSReset,
	plan.StepWaitForChangeInPOST: (*Run).waitForPOST,
	plan.StepWaitForRAID:         (*Run).waitForRAID,
	plan.StepWaitForBMC:          (*Run).waitForBMC,
}
