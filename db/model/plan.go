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
	// OpCleanUpAbort runs the clean-up of an aborted plan. It changes no provision state.
	OpCleanUpAbort Operation = "tidy"
)

// Plan is work in progress: steps, and a cursor into them. Any conductor can continue it.
type Plan struct {
	Operation Operation `json:"operation"`
	// Purpose names the plan in a sentence, such as "the deploy".
	Purpose  string   `json:"purpose"`
	AskedBy  Actor    `json:"asked_by"`
	Steps    []Step   `json:"steps"`
	Next     int      `json:"next"`
	Progress Progress `json:"progress"`
	// Timings are of the steps that have ended, since the plan began or was last suspended.
	Timings Timings `json:"timings,omitzero"`
	// Due is when a conductor should next have looked at the plan.
	Due time.Time `json:"due"`

	// Cleanup replaces the remaining steps on failure or abort. It is empty until the plan has a boot to undo.
	Cleanup []Step `json:"cleanup,omitempty"`
	// Failure is set while the clean-up runs.
	Failure *PlanFailure `json:"failure,omitempty"`
	// Interrupt is an abort or undeploy that waits for a step that must not be cut off.
	Interrupt *Interrupt `json:"interrupt,omitempty"`
	// Suspended is the waiting plan that goes on after this power action.
	Suspended *Plan `json:"suspended,omitempty"`
	// Errand is set if the node's parent or one of its children waits for this plan.
	Errand *Errand `json:"errand,omitempty"`

	// RequestedSteps are the clean, deploy or service steps that the client named.
	RequestedSteps []RequestedStep `json:"tasks,omitempty"`
	// Runbook names the one that they are from, if any.
	Runbook string `json:"runbook,omitempty"`
	// Manual tells a clean of the client's or a runbook's steps from one of those that the agent chooses.
	Manual         bool `json:"manual,omitempty"`
	DisableRamdisk bool `json:"disable_ramdisk,omitempty"`
	// ThenProvide has a manual cleaning that succeeds go on to provide the node, in the commit that ends it.
	ThenProvide bool `json:"then_provide,omitempty"`
	// Image is fixed before the machine boots, so that a later change of the node cannot alter it.
	Image *Image `json:"image,omitempty"`
	// ContainerImage is the oci URL of a bootc deploy, which has no Image.
	ContainerImage string `json:"container_image,omitempty"`
	// AgentVersions are the hardware managers that offered the agent's steps.
	AgentVersions map[string]string `json:"agent_versions,omitempty"`
	// Change is a change that the BMC is making, over several steps and perhaps a reboot.
	Change         *BMCChange `json:"job,omitempty"`
	RescuePassword string     `json:"rescue_password,omitempty"`
	// AgentToReboot is the agent of a boot that has ended, on a machine that nothing else can restart.
	AgentToReboot *AgentAccess `json:"agent_to_reboot,omitempty"`
	// BeforePOST is how the machine looked right before the last power-on whose POST is waited for.
	BeforePOST BeforePOST `json:"before_post,omitzero"`
	// Firmware lists the images of the plan's updates. Their URLs at the boot service end with the plan.
	Firmware []FirmwareImage `json:"firmware,omitempty"`
	// BMCSteps names the requested steps that the plan's maker knew as the conductor's own. An older conductor would
	// take one that it does not know for the agent's.
	BMCSteps []string `json:"bmc_steps,omitempty"`

	// Unknown names something that a newer release stored in the plan, and that is not in this struct. Such a plan can
	// be read, but not stored again.
	Unknown string `json:"-"`
}

// KeepsState reports whether the plan leaves the provision state alone.
func (p *Plan) KeepsState() bool { return p.Operation == OpPower || p.Operation == OpReconfigure }

// Current returns the step at the cursor, or nil when none is left.
func (p *Plan) Current() *Step {
	if p.Next >= len(p.Steps) {
		return nil
	}
	return &p.Steps[p.Next]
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
	// Layer is the digest that an oci URL had when the deploy began, such as sha256:….
	Layer string `json:"layer,omitempty"`
	// Cached means that the agent fetches it from our boot service.
	Cached bool `json:"cached,omitempty"`
}
