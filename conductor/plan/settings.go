package plan

import (
	"cmp"
	"time"

	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/boolean"
	"unironic/pxe"
)

// Settings are the operator's choices that shape plans. Only a conductor's count: see policy.go.
type Settings struct {
	// APIURL and BootURL are where machines reach the API and the boot service.
	APIURL  string
	BootURL string
	// MediaAPIURL replaces APIURL for agents that boot from an ISO, which may be outside the provisioning network.
	MediaAPIURL string
	// NetworkBootURL is where machines that boot from the network reach the boot service, if that is not BootURL.
	NetworkBootURL string
	// DeployKernel, DeployRamdisk and Bootloader serve the nodes that name none.
	DeployKernel  ByArch
	DeployRamdisk ByArch
	Bootloader    ByArch
	KernelParams  string
	// RescueKernel and RescueRamdisk, if both are there, come before the agent's in a rescue.
	RescueKernel, RescueRamdisk ByArch
	// InspectionKernelParams are only for the boots that inspect.
	InspectionKernelParams string
	// CacheImages has agents fetch disk images from the boot service and not from their origin.
	CacheImages bool
	// ISODownloadSource is the default for ramdisk_image_download_source, which baremetal-operator cannot set.
	ISODownloadSource string

	// BIOSBootloader lets the agent run an image's own grub-install, which is the tenant's code.
	BIOSBootloader bool
	// SkipImageInspection and ImageFormats say which disk images the agent writes.
	SkipImageInspection bool
	ImageFormats        []string

	// DefaultBootMode serves the nodes that ask for no mode, and whose BMC reports none. Empty is UEFI.
	DefaultBootMode   string
	DefaultInterfaces registry.DefaultInterfaces

	FastTrack          bool
	SkipAutomatedClean bool
	// EraseDisks makes automated cleaning erase whole disks and not just their metadata.
	EraseDisks          bool
	MaxConcurrentCleans int
	CleaningRunbooks    CleaningRunbooks

	// AgentTimeout is how long a machine may take to boot into its agent, and that agent be silent in a custom step.
	AgentTimeout time.Duration
	// BootRetryTime, unless zero, is how long a network boot may take before the machine is restarted.
	BootRetryTime time.Duration
	// AgentStepTimeout is how long one of the agent's stock steps, or a BMC's task, may take.
	AgentStepTimeout time.Duration
	// PowerTimeout is how long a BMC may take to report the power state that it was asked for.
	PowerTimeout time.Duration
	// SoftPowerTimeout is how long an operating system may take to shut down.
	SoftPowerTimeout time.Duration
	// POSTTime is how long a POST is taken to last where the BMC gives no sign of its end.
	POSTTime time.Duration
	// RetryTime is how long a step keeps trying a BMC that gives no usable answer, from the first failure.
	RetryTime time.Duration

	// AgentVerifyCA serves the nodes whose driver_info does not say.
	AgentVerifyCA string

	// KeepOnAfterFailedDeploy serves the nodes whose driver_info does not say.
	KeepOnAfterFailedDeploy bool

	// VerifyBMCClock has verification set a BMC's clock, if it is wrong.
	VerifyBMCClock bool

	// conductorFiles is set by Under.
	conductorFiles []model.BootFiles
}

// ByArch maps a CPU architecture to a URL. The key "" serves all others.
type ByArch map[string]string

func (urls ByArch) pick(arch string) string { return cmp.Or(urls[pxe.NormalArch(arch)], urls[""]) }

// WithDefaults fills in the limits that are zero.
func (s Settings) WithDefaults() Settings {
	s.MaxConcurrentCleans = cmp.Or(s.MaxConcurrentCleans, 50)
	if len(s.ImageFormats) == 0 {
		s.ImageFormats = []string{"raw", "gpt", "qcow2", "iso"}
	}
	s.AgentTimeout = cmp.Or(s.AgentTimeout, 30*time.Minute)
	s.AgentStepTimeout = cmp.Or(s.AgentStepTimeout, 4*time.Hour)
	s.PowerTimeout = cmp.Or(s.PowerTimeout, 3*time.Minute)
	s.SoftPowerTimeout = cmp.Or(s.SoftPowerTimeout, 10*time.Minute)
	s.POSTTime = cmp.Or(s.POSTTime, 5*time.Minute)
	s.RetryTime = cmp.Or(s.RetryTime, time.Minute)
	return s
}

// UsesFastTrack reports whether the node's agent stays up between operations. driver_info wins over the setting.
func (s Settings) UsesFastTrack(node *model.Node) bool {
	if enabled, ok := boolean.Parse(node.DriverInfo["fast_track"]); ok {
		return enabled
	}
	return s.FastTrack
}

// POSTFactor stretches the power timeout over a POST that applies changes.
const POSTFactor = 10

// POSTTimeout is how long a machine may take over a POST.
func (s Settings) POSTTimeout() time.Duration { return POSTFactor*s.PowerTimeout + s.POSTTime }

// ForAgentOf returns the settings with the URLs that a node's agent reaches. Where those who boot from an ISO have an
// API URL of their own, the others are taken to reach nothing but the provisioning network.
func (s Settings) ForAgentOf(node *model.Node) Settings {
	switch {
	case s.MediaAPIURL == "":
	case BootStyleOf(node).Method.Network():
		s.BootURL = cmp.Or(s.NetworkBootURL, s.BootURL)
	default:
		s.APIURL = s.MediaAPIURL
	}
	return s
}
