package sim

import "slices"

// POST and the boot override.
const (
	NoBootProgress           Quirk = "no-boot-progress"           // nothing tells when POST ends
	StaleBootProgress        Quirk = "stale-boot-progress"        // OSRunning while off, and for Lag after power-on
	OverrideAlwaysContinuous Quirk = "override-always-continuous" // sushy-tools: an override lasts until it is replaced
	OverrideReadsHdd         Quirk = "override-reads-hdd"         // whatever target it obeys
	HTTPBootReadsCd          Quirk = "http-boot-reads-cd"         // sushy-tools: UefiHttp shows as Cd
	LateOverride             Quirk = "late-override"              // a write shows and takes effect after Lag
	OverrideShownLate        Quirk = "override-shown-late"        // a write takes effect at once, and shows after Lag
	RefusesBootMode          Quirk = "refuses-boot-mode"          // 400 for any write that has the mode
	SecureBootAtReboot       Quirk = "secure-boot-at-reboot"      // the old SecureBootEnable shows until the next POST
	SecureBootFailsInPOST    Quirk = "secure-boot-500-in-post"    // the same, and the resource answers 500 during POST
)

// Media, BIOS settings, firmware, RAID and restarts.
const (
	InsertByTask             Quirk = "insert-by-task"               // 202 with a task that mounts the image after Lag
	InsertLateWithoutTask    Quirk = "insert-late-without-task"     // the same, with a bare 202
	BIOSAnswersLate          Quirk = "bios-answers-late"            // a PATCH is staged at once, answered after Lag
	RegistryNamedByDocument  Quirk = "registry-named-by-document"   // sushy-tools: the listing has other names for it
	NICUpdateStartsAtReboot  Quirk = "nic-update-starts-at-reboot"  // the task is Starting until the next POST
	BIOSUpdateStartsAtReboot Quirk = "bios-update-starts-at-reboot" // likewise
	MultipartUpdateOnly      Quirk = "multipart-update-only"        // OpenBMC: MultipartHttpPushUri and no SimpleUpdate
	RAIDNeedsRunningHost     Quirk = "raid-needs-running-host"      // Dell: a real-time job waits until POST is over
	NoSystemsAfterRestart    Quirk = "no-systems-after-restart"     // for Lag after the BMC is back
	ReturnsByFits            Quirk = "returns-by-fits"              // once back, shows the system and fails again
)

// Dell. The three iDRACs boot virtual media only after a configuration import.
const (
	IDRAC8        Quirk = "idrac8"
	IDRAC9Before6 Quirk = "idrac9-before-6"
	IDRAC10       Quirk = "idrac10"
	EnhancedHBA   Quirk = "enhanced-hba" // the RAID controller starts in this mode
)

var slowFamilies = [][]Quirk{
	{NoBootProgress, StaleBootProgress},
	{OverrideAlwaysContinuous},
	{OverrideReadsHdd, HTTPBootReadsCd},
	{LateOverride, OverrideShownLate},
	{RefusesBootMode},
	{SecureBootAtReboot, SecureBootFailsInPOST},
	{InsertByTask, InsertLateWithoutTask},
	{BIOSAnswersLate},
	{RegistryNamedByDocument},
	{NICUpdateStartsAtReboot},
	{BIOSUpdateStartsAtReboot},
	{MultipartUpdateOnly},
	{RAIDNeedsRunningHost},
	{NoSystemsAfterRestart},
	{ReturnsByFits},
	{IDRAC8, IDRAC9Before6, IDRAC10},
	{EnhancedHBA},
}

// SlowQuirks lists the quirks of BMCs that take their time, stage changes, restart or need a vendor's own actions.
// They combine with Quirks and MaintenanceQuirks.
func SlowQuirks() []Quirk { return slices.Concat(slowFamilies...) }
