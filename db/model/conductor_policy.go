package model

// ConductorPolicy is the part of a conductor's settings that the API needs to answer for it. It holds no secret.
type ConductorPolicy struct {
	SkipAutomatedClean bool `json:"skip_automated_clean"`
	FastTrack          bool `json:"fast_track"`
	VerifyBMCClock     bool `json:"verify_bmc_clock"`
	BIOSBootloader     bool `json:"bios_bootloader"`

	DefaultBootMode   string            `json:"default_boot_mode,omitempty"`
	DefaultInterfaces map[string]string `json:"default_interfaces,omitempty"`

	// These are for the agent, which gets them from its lookup.
	SkipImageInspection bool     `json:"skip_image_inspection,omitempty"`
	ImageFormats        []string `json:"image_formats,omitempty"`
	// These list the architectures for which the conductor has a default image. "" stands for all.
	DeployKernels  []string `json:"deploy_kernels"`
	DeployRamdisks []string `json:"deploy_ramdisks"`
	Bootloaders    []string `json:"bootloaders"`
	RescueKernels  []string `json:"rescue_kernels,omitempty"`
	RescueRamdisks []string `json:"rescue_ramdisks,omitempty"`
	// BootFiles has an entry for each live conductor of the group. It is stored with that conductor.
	BootFiles []BootFiles `json:"boot_files,omitempty"`
}
