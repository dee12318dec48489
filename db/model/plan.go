package model

import (
	"time"
)

// Operation is what a plan is for.
type Operation string

// The operations that a conductor runs.
const (
	OpVerify   Operation = "verify"
	OpInspect  Operation = "inspect"
	OpClean    Operation = "clean"
	OpDeploy   Operation = "deploy"
	OpUndeploy Operation = "undeploy"
	OpAdopt    Operation = "adopt"
	OpService  Operation = "service"
	OpRescue   Operation = "rescue"
	OpUnrescue Operation = "unrescue"
	OpPower    Operation = "power"
	// OpReconfigure is any other request that changes a machine and not its provision state.
	OpReconfigure Operation = "manage"
	// OpCleanUpAbort puts a machine to rest after an abort. It changes no provision state.
	OpCleanUpAbort Operation = "tidy"
)

// Plan is work in progress: steps, and a cursor into them. Any conductor can continue it.
type Plan struct {
	Operation Operation `json:"operation"`
	// Purpose completes "… for": what a change of power is explained with.
	Purpose  string   `json:"purpose"`
	AskedBy  Actor    `json:"asked_by"`
	Steps    []Step   `json:"steps"`
	Next     int      `json:"next"`
	Progress Progress `json:"progress"`
	// Timings are of the steps that have ended, since the plan began or was last suspended.
	Timings Timings `json:"timings,omitzero"`
	// Due is when a conductor should next have looked at the plan.
	Due time.Time `json:"due"`

	// Cleanup replaces the remaining steps on failure or abort. It is set once the machine is ours
	// to touch.
	Cleanup []Step `json:"cleanup,omitempty"`
	// Failure is set while the clean-up runs.
	Failure *PlanFailure `json:"failure,omitempty"`
	// Interrupt is an abort or undeploy that waits for a step that must not be cut off.
	Interrupt *Interrupt `json:"interrupt,omitempty"`
	// Suspended is the waiting plan that goes on after this power action.
	Suspended *Plan `json:"suspended,omitempty"`

	// RequestedSteps are the clean or deploy steps that the client named.
	RequestedSteps []RequestedStep `json:"tasks,omitempty"`
	// Manual tells a clean of the client's own steps from an automated one.
	Manual         bool `json:"manual,omitempty"`
	DisableRamdisk bool `json:"disable_ramdisk,omitempty"`
	// Image is fixed before the machine boots, so that a later change of the node cannot alter it.
	Image *Image `json:"image,omitempty"`
	// AgentVersions are the hardware managers that offered the agent's steps.
	AgentVersions map[string]string `json:"agent_versions,omitempty"`
	// Change is a change that the BMC is making, over several steps and perhaps a reboot.
	Change         *BMCChange `json:"job,omitempty"`
	RescuePassword string     `json:"rescue_password,omitempty"`
	// BeforePOST is how the machine looked right before the last power-on whose POST is waited for.
	BeforePOST BeforePOST `json:"before_post,omitzero"`
	// Firmware lists the images of the plan's updates. Their URLs at the boot service end with the plan.
	Firmware []FirmwareImage `json:"firmware,omitempty"`
}

// KeepsState reports whether the plan runs beside the provision state, and moves it nowhere.
func (p *Plan) KeepsState() bool { return p.Operation == OpPower || p.Operation == OpReconfigure }

// BeforePOST tells signs of a new POST from what an earlier one left behind.
type BeforePOST struct {
	BootProgress string `json:"boot_progress,omitempty"`
	// Subject is how the job's subject looked, and TaskWaits that its task waited for the reboot.
	Subject   string `json:"subject,omitempty"`
	TaskWaits bool   `json:"task_waits,omitempty"`
}

// FirmwareImage pins the bytes that were checked. It has only a URL if they were not downloaded.
type FirmwareImage struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Secret is set if the BMC fetches the image from the boot service.
	Secret string `json:"secret,omitempty"`
	// Push means that the BMC cannot fetch it, and is sent the bytes.
	Push bool `json:"push,omitempty"`
}

// BMCChange is stored before a BMC is asked for a change that must not be asked for twice.
type BMCChange struct {
	// Subject is what changes, and Before how it looked when we asked.
	Subject string `json:"subject"`
	Before  string `json:"before,omitempty"`
	// OlderTasks are the BMC's tasks from before, so that ours can be told after a crash.
	OlderTasks []string `json:"older_tasks,omitempty"`
	Task       string   `json:"task,omitempty"`
	// Unanswered counts the requests that got an error from which it cannot be told whether they were taken.
	Unanswered int    `json:"unanswered,omitempty"`
	LastError  string `json:"last_error,omitempty"`
	// Seen and Finished say what has been observed of the task.
	Seen        bool `json:"seen,omitempty"`
	Finished    bool `json:"finished,omitempty"`
	NeedsReboot bool `json:"needs_reboot,omitempty"`
	Rebooted    bool `json:"rebooted,omitempty"`
	// TaskProgress is the last that the task showed, and TaskMovedAt when it first showed that.
	TaskProgress string    `json:"task_progress,omitempty"`
	TaskMovedAt  time.Time `json:"task_moved_at,omitzero"`
	// WaitSeconds is the pause that the client asked for after a firmware update.
	WaitSeconds int `json:"wait_seconds,omitempty"`
	// BMCWasAway means that the BMC failed to answer, as it does when it restarts into new firmware.
	BMCWasAway bool `json:"bmc_was_away,omitempty"`
}

// Current returns the step at the cursor, or nil when none is left.
func (p *Plan) Current() *Step {
	if p.Next >= len(p.Steps) {
		return nil
	}
	return &p.Steps[p.Next]
}

// Progress is what the current step has done so far. It is cleared when the cursor moves.
type Progress struct {
	// StartedAt is when the step's turn came, or came again after a power action.
	StartedAt time.Time `json:"started_at,omitzero"`
	// Since is when the step began to wait; its deadline counts from here.
	Since      time.Time `json:"since,omitzero"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	Deadline   time.Time `json:"deadline,omitzero"`
	// FailingSince is the time of the first in an unbroken run of Failures that may pass.
	FailingSince time.Time `json:"failing_since,omitzero"`
	Failures     int       `json:"failures,omitempty"`
	// AskedAt is when the hardware last accepted the step's request.
	AskedAt time.Time `json:"asked_at,omitzero"`
	// Intent is stored before an action that must not happen twice.
	Intent *Intent `json:"intent,omitempty"`
	// Write is the step's request to the BMC, unless that was refused.
	Write *Write `json:"write,omitempty"`
	// SawPOST means that the BMC has reported a POST under way.
	SawPOST bool `json:"saw_post,omitempty"`
}

// Write is a request that a BMC has, or may have, accepted.
type Write struct {
	// At is when it was last heard of: sent, answered, or finished by its task.
	At       time.Time `json:"at"`
	Accepted bool      `json:"accepted,omitempty"`
	// Error is what came in place of an answer. It is empty after a crash.
	Error string `json:"error,omitempty"`
	Task  string `json:"task,omitempty"`
	// TaskDecides means that nothing but the end of the task shows the change.
	TaskDecides bool `json:"task_decides,omitempty"`
}

// Intent lets a step find the receipt for its action after a crash.
type Intent struct {
	// After is the id of the agent's last command before ours.
	After string `json:"after,omitempty"`
	// Receipt is the id that the action was given, once known.
	Receipt string `json:"receipt,omitempty"`
}

// PlanFailure is why a plan failed, kept until its clean-up is over.
type PlanFailure struct {
	Reason Reason `json:"reason"`
	Fault  Fault  `json:"fault,omitempty"`
	// Agent is set if the clean-up is to ask for its logs.
	Agent *AgentAccess `json:"agent,omitempty"`
}

// AgentAccess is what it takes to call an agent. A failure ends its boot at once, and keeps this.
type AgentAccess struct {
	URL        string `json:"url"`
	Token      string `json:"token"`
	CA         string `json:"ca,omitempty"`
	BootSecret string `json:"boot_secret"`
}

// Interrupt is a verb that was accepted and is yet to take effect.
type Interrupt struct {
	Verb    string `json:"verb"`
	AskedBy Actor  `json:"asked_by"`
}

// Image is a disk image with its checksum resolved.
type Image struct {
	URL       string `json:"url"`
	Format    string `json:"format,omitempty"`
	Algorithm string `json:"algorithm"`
	Checksum  string `json:"checksum"`
	// Cached means that the agent fetches it from our boot service.
	Cached bool `json:"cached,omitempty"`
}
