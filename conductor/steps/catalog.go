package steps

import (
	"context"
	"slices"
	"time"

	"unironic/db/model"
)

// The names of steps are stored in plans: add to them, never rename or remove one.
const (
	stepVerify        = "verify_bmc"
	stepCheckSystem   = "check_system"
	stepCheckAdoption = "check_adoption"

	stepPowerOn      = "power_on"
	stepPowerOff     = "power_off"
	stepShutDown     = "soft_power_off"
	stepRestart      = "restart"
	stepSoftRestart  = "soft_restart"
	stepStartMachine = "start_machine"
	stepStopInstance = "shut_down_instance"
	stepBeforePOST   = "note_boot_progress"
	stepWaitForPOST  = "wait_for_post"

	stepBootAgent       = "boot_agent"
	stepCheckBoot       = "check_boot"
	stepRearmOverride   = "rearm_boot_override"
	stepClearOverride   = "clear_boot_override"
	stepPrepareAgent    = "prepare_agent_boot"
	stepPrepareInstance = "prepare_instance_boot"
	stepEjectMedia      = "eject_media"
	stepInsertMedia     = "insert_media"
	stepInsertDrive     = "insert_config_drive"
	stepSetBootDevice   = "set_boot_device"
	stepBootFromDisk    = "boot_from_disk"
	stepEndBoot         = "end_boot"
	stepReleaseAgent    = "release_agent"
	stepDropIdleAgent   = "drop_idle_agent"

	stepCheckTasks        = "check_requested_steps"
	stepCheckImage        = "check_image"
	stepServeImage        = "serve_image"
	stepTakeCleanSlot     = "take_clean_slot"
	stepWaitForAgent      = "wait_for_agent"
	stepPlanTasks         = "plan_steps"
	stepRunAgentTask      = "run_agent_step"
	stepInstallBootloader = "install_bootloader"
	stepShutDownAgent     = "shut_down_agent"
	stepCollectLogs       = "collect_agent_logs"
	stepHold              = "hold"
	stepPause             = "pause"

	stepWaitForInventory = "wait_for_inventory"
	stepReadInventory    = "read_inventory"
	stepWaitForIdleAgent = "wait_for_idle_agent"
	stepReadFacts        = "read_bios_and_firmware"

	stepStageBIOS      = "stage_bios"
	stepConfirmBIOS    = "confirm_bios"
	stepResetBIOS      = "reset_bios"
	stepUpdateFirmware = "update_firmware"
	stepCreateVolumes  = "create_volumes"
	stepDeleteVolumes  = "delete_volumes"
	stepFollowJob      = "follow_bmc_task"
	stepConfirmJob     = "confirm_bmc_task"
	stepEndJob         = "end_bmc_task"
	stepWaitForJobPOST = "wait_for_change_in_post"
	stepConfirmReset   = "confirm_bios_reset"
	stepFetchFirmware  = "fetch_firmware"
	stepPrepareRAID    = "prepare_raid"
	stepWaitForRAID    = "wait_for_raid_controller"
	stepFreeDrives     = "free_drives"
	stepClearForeign   = "clear_foreign_raid"
	stepSetRAIDMode    = "set_raid_mode"

	stepRestartBMC  = "restart_bmc"
	stepWaitForBMC  = "wait_for_bmc"
	stepClearJobs   = "clear_bmc_jobs"
	stepSetClock    = "set_bmc_clock"
	stepVerifyClock = "verify_bmc_clock"
	stepSendRaw     = "send_raw"

	stepSecureBootOn    = "enable_secure_boot"
	stepSecureBootOff   = "disable_secure_boot"
	stepResetBootKeys   = "reset_secure_boot_keys"
	stepSetBootMode     = "set_boot_mode"
	stepMatchBootMode   = "match_boot_mode"
	stepConfirmSetting  = "confirm_boot_setting"
	stepAttachMedia     = "attach_media"
	stepRestoreInstance = "restore_instance"
	stepInstanceIsUp    = "instance_restored"
	stepFinalizeRescue  = "finalize_rescue"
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
	// Prompt marks a step whose verdict must come within 30 s, if the device answers or refuses connections.
	Prompt bool
}

const (
	attemptTimeout = 2 * time.Minute
	// agentAttemptTimeout covers a few requests to an agent that is slow to answer.
	agentAttemptTimeout = 10 * time.Minute
	// bmcTimeout is a backstop. Each request has its own timeout, and an attempt may make hundreds.
	bmcTimeout      = time.Hour
	downloadTimeout = time.Hour
	// verifyPatience outlasts a BMC's hiccup.
	verifyPatience = 15 * time.Second
	originPatience = 15 * time.Second
	// jobPatienceFactor outlasts a BMC's restart into its new firmware.
	jobPatienceFactor = 20
)

// Definition returns the step of that name.
func (s Settings) Definition(name string) (Definition, bool) {
	agentPatience := min(5*s.RetryTime, s.AgentTimeout)
	switch name {
	case stepVerify:
		return Definition{Run: (*Run).verify, Timeout: bmcTimeout, RetryBudget: min(verifyPatience, s.RetryTime), Prompt: true}, true
	case stepReadFacts:
		return Definition{Run: (*Run).readFacts, Optional: true, Timeout: bmcTimeout, RetryBudget: min(verifyPatience, s.RetryTime)}, true
	case stepClearOverride:
		return Definition{Run: (*Run).clearOverride, Optional: true, Timeout: bmcTimeout, RetryBudget: s.RetryTime}, true
	case stepRearmOverride: // As in Ironic, the machine is switched on all the same.
		return Definition{Run: (*Run).rearmOverride, Optional: true, Timeout: bmcTimeout, RetryBudget: s.RetryTime}, true
	case stepCollectLogs:
		return Definition{Run: (*Run).collectLogs, Optional: true, Timeout: logsTimeout}, true
	case stepWaitForIdleAgent:
		return Definition{Run: (*Run).waitForAgent, Waits: true, Optional: true, Timeout: attemptTimeout}, true
	}
	for _, group := range []struct {
		steps map[string]stepFunc
		like  Definition
	}{
		{bmcSteps, Definition{Timeout: bmcTimeout, RetryBudget: s.RetryTime}},
		{downloadSteps, Definition{Timeout: downloadTimeout, RetryBudget: min(originPatience, s.RetryTime)}},
		{waitingSteps, Definition{Waits: true, Timeout: agentAttemptTimeout, RetryBudget: agentPatience}},
		{agentSteps, Definition{Waits: true, OnAgent: true, Timeout: agentAttemptTimeout, RetryBudget: agentPatience}},
		{jobSteps, Definition{Waits: true, Timeout: bmcTimeout, RetryBudget: jobPatienceFactor * s.RetryTime}},
	} {
		if group.like.Run = group.steps[name]; group.like.Run != nil {
			return group.like, true
		}
	}
	return Definition{}, false
}

// DuringJob adapts a step to a firmware update under way, in which the BMC may restart at any moment.
func (s Settings) DuringJob(definition Definition, plan *model.Plan) Definition {
	if plan.Change == nil || !mayRestartBMC(plan.Change.Subject) || !slices.Contains(rebootSteps, plan.Current().Name) {
		return definition
	}
	step := definition.Run
	definition.RetryBudget = jobPatienceFactor * s.RetryTime
	definition.Run = func(r *Run, ctx context.Context) (Result, error) {
		result, err := step(r, ctx)
		return result, r.duringUpdate(err)
	}
	return definition
}

// rebootSteps are those of the reboot that applies a job.
var rebootSteps = []string{
	stepStopInstance, stepPowerOff, stepBeforePOST, stepStartMachine, stepCheckBoot, stepEjectMedia, stepInsertMedia,
	stepSetBootDevice, stepRearmOverride,
}

type stepFunc = func(*Run, context.Context) (Result, error)

var bmcSteps = map[string]stepFunc{
	stepCheckSystem:   (*Run).checkSystem,
	stepCheckAdoption: (*Run).checkAdoption,
	stepPowerOn:       (*Run).powerOn,
	stepPowerOff:      (*Run).powerOff,
	stepShutDown:      (*Run).shutDown,
	stepRestart:       (*Run).restart,
	stepSoftRestart:   (*Run).softRestart,
	stepStartMachine:  (*Run).startMachine,
	stepBootAgent:     (*Run).bootAgent,
	stepEjectMedia:    (*Run).ejectMedia,
	stepInsertMedia:   (*Run).insertMedia,
	stepInsertDrive:   (*Run).insertConfigDrive,
	stepSetBootDevice: afterPendingChange((*Run).setBootDevice),
	stepBootFromDisk:  afterPendingChange((*Run).bootFromDisk),
	stepEndBoot:       (*Run).endBoot,
	stepReleaseAgent:  (*Run).releaseAgent,
	stepDropIdleAgent: (*Run).dropIdleAgent,
	stepShutDownAgent: (*Run).shutDownAgent,
	stepHold:          (*Run).hold,
	stepStopInstance:  (*Run).shutDownInstance,
	stepBeforePOST:    (*Run).noteBeforePOST,
	stepWaitForPOST:   (*Run).waitForPOST,
	stepCheckBoot:     (*Run).checkBoot,
	stepCheckTasks:    (*Run).checkTasks,
	stepReadInventory: (*Run).readInventory,

	stepStageBIOS:       afterPendingChange((*Run).stageBIOS),
	stepResetBIOS:       afterPendingChange((*Run).resetBIOS),
	stepUpdateFirmware:  (*Run).updateFirmware,
	stepCreateVolumes:   (*Run).createVolumes,
	stepDeleteVolumes:   (*Run).deleteVolumes,
	stepEndJob:          (*Run).endJob,
	stepSecureBootOn:    afterPendingChange((*Run).enableSecureBoot),
	stepSecureBootOff:   afterPendingChange((*Run).disableSecureBoot),
	stepResetBootKeys:   (*Run).resetSecureBootKeys,
	stepSetBootMode:     afterPendingChange((*Run).setBootMode),
	stepMatchBootMode:   afterPendingChange((*Run).matchBootMode),
	stepConfirmSetting:  (*Run).confirmBootSetting,
	stepFetchFirmware:   (*Run).fetchTaskFirmware,
	stepPrepareRAID:     (*Run).prepareRAID,
	stepFreeDrives:      (*Run).freeDrives,
	stepClearForeign:    (*Run).clearForeign,
	stepSetRAIDMode:     (*Run).setRAIDMode,
	stepRestartBMC:      (*Run).restartBMC,
	stepClearJobs:       (*Run).clearJobs,
	stepSetClock:        (*Run).setClock,
	stepVerifyClock:     (*Run).verifyClock,
	stepSendRaw:         (*Run).sendRaw,
	stepAttachMedia:     (*Run).attachMedia,
	stepRestoreInstance: (*Run).restoreInstance,
	stepInstanceIsUp:    (*Run).instanceIsUp,
}

var downloadSteps = map[string]stepFunc{
	stepCheckImage:      (*Run).checkImage,
	stepServeImage:      (*Run).serveImage,
	stepPrepareAgent:    (*Run).prepareAgentBoot,
	stepPrepareInstance: (*Run).prepareInstanceBoot,
}

var waitingSteps = map[string]stepFunc{
	stepTakeCleanSlot: (*Run).takeCleanSlot,
	stepPlanTasks:     (*Run).planTasks,
	stepPause:         (*Run).pause,
}

var agentSteps = map[string]stepFunc{
	stepWaitForAgent:      (*Run).waitForAgent,
	stepRunAgentTask:      (*Run).runAgentTask,
	stepInstallBootloader: (*Run).installBootloader,
	stepWaitForInventory:  (*Run).waitForInventory,
	stepFinalizeRescue:    (*Run).finalizeRescue,
}

var jobSteps = map[string]stepFunc{
	stepFollowJob:      (*Run).followJob,
	stepConfirmJob:     (*Run).confirmJob,
	stepConfirmBIOS:    (*Run).confirmBIOS,
	stepConfirmReset:   (*Run).confirmBIOSReset,
	stepWaitForJobPOST: (*Run).waitForPOST,
	stepWaitForRAID:    (*Run).waitForRAID,
	stepWaitForBMC:     (*Run).waitForBMC,
}
