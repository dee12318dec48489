package sim

import (
	"fmt"
	"slices"
)

// Quirk names one way in which real Redfish BMCs surprise their clients.
type Quirk string

// Sessions and ETags.
const (
	FourSessions       Quirk = "four-sessions"          // Dell, Lenovo: a fifth login gets 503 RAC0218
	ForgetsSessions    Quirk = "forgets-sessions"       // a used session is forgotten once idle for Lag
	NeedsIfMatch       Quirk = "needs-if-match"         // AMI, Huawei: a PATCH without it gets 428
	WeakETagAsIs       Quirk = "weak-etag-as-is"        // hands out W/"x" and wants W/"x"
	WeakETagStripped   Quirk = "weak-etag-stripped"     // hands out W/"x" and wants "x"
	WeakETagRefused    Quirk = "weak-etag-refused"      // hands out W/"x" and wants no If-Match
	NoIfMatchOnActions Quirk = "no-if-match-on-actions" // iDRAC10: an action with it gets 412
)

// Power.
const (
	RefusesNoOpReset    Quirk = "refuses-noop-reset"     // 409 when asked for the state it is in
	RefusesNoOpReset400 Quirk = "refuses-noop-reset-400" // the same, with 400
	PowerOnConflict     Quirk = "power-on-conflict"      // iDRAC10: On gets 409 for Lag after power-off
	SlowPower           Quirk = "slow-power"             // a reset takes effect after Lag
	BusyILO             Quirk = "busy-ilo"               // HPE: writes get 400 for Lag after a write
	BusyIDRAC           Quirk = "busy-idrac"             // Dell: reads too get 503 SYS518 for Lag after a write
)

// Boot override.
const (
	BootOnSettings          Quirk = "boot-on-settings"          // Nokia, iDRAC10: writable only on the settings object
	SettingsWithoutBoot     Quirk = "settings-without-boot"     // Lenovo: the settings object lacks the override
	RefusesContinuous       Quirk = "refuses-continuous"        // Lenovo: only Once
	OverrideFallsToOnce     Quirk = "override-falls-to-once"    // Supermicro: a target without Enabled means Once
	OverrideNeedsAllFields  Quirk = "override-needs-all-fields" // AMI, ASRock Rack: Target, Enabled and Mode together
	RefusesUnchangedEnabled Quirk = "refuses-unchanged-enabled" // 400 if Enabled is sent with the value it has
	OnlyUsbCdBoots          Quirk = "only-usbcd-boots"          // Supermicro X11, X12: lists Cd too
	OnlyCdBoots             Quirk = "only-cd-boots"             // Supermicro ARS-111GL-NHR: lists UsbCd too
)

// Virtual media.
const (
	MediaUnderSystem       Quirk = "media-under-system"       // iDRAC10
	MediaUnderManager      Quirk = "media-under-manager"      // iLO 5
	MediaUnderBoth         Quirk = "media-under-both"         // Lenovo: the same slots at two paths
	MediaByPatch           Quirk = "media-by-patch"           // Lenovo: no actions, and an upload slot comes first
	InsertImageOnly        Quirk = "insert-image-only"        // Supermicro: 400 for Inserted or WriteProtected
	InsertNeedsProtocol    Quirk = "insert-needs-protocol"    // demands TransferProtocolType
	InsertNeedsMethod      Quirk = "insert-needs-method"      // demands TransferMethod
	InsertNeedsCredentials Quirk = "insert-needs-credentials" // demands UserName and Password
	LateEjectShown         Quirk = "late-eject-shown"         // the slot shows Inserted for Lag after an eject
	LateEjectHidden        Quirk = "late-eject-hidden"        // the slot looks empty, but an insert gets 500 for Lag
	DVDOnly                Quirk = "dvd-only"                 // Cisco UCS: the slot does not list CD
	ConsoleSlot400         Quirk = "console-slot-400"         // Cisco C845A: the first slot answers 400
	ConsoleSlot405         Quirk = "console-slot-405"         // the first slot answers 405
	ConsoleSlotNoAction    Quirk = "console-slot-no-action"   // the first slot has no actions
	OnlySlotOne            Quirk = "only-slot-1"              // iDRAC10: slot 2 comes first, and does not work
	MediaNeedsRange        Quirk = "media-needs-range"        // Dell: the server must offer HEAD and Range
	MediaRefusesQuery      Quirk = "media-refuses-query"      // Supermicro X12: no ? or = in the URL
	MediaNeedsISOSuffix    Quirk = "media-needs-iso-suffix"   // a CD's URL must end in .iso
)

// Decoding.
const (
	OddTypes     Quirk = "odd-types"     // Cisco: "N/A" in place of numbers
	NullFields   Quirk = "null-fields"   // optional fields and links are null
	MissingLinks Quirk = "missing-links" // optional fields and links are left out
)

// quirkFamilies groups the quirks that Quirks lists. The members of a family are variants that exclude each other.
var quirkFamilies = [][]Quirk{
	{FourSessions},
	{ForgetsSessions},
	{NeedsIfMatch},
	{WeakETagAsIs, WeakETagStripped, WeakETagRefused},
	{NoIfMatchOnActions},
	{RefusesNoOpReset, RefusesNoOpReset400},
	{PowerOnConflict},
	{SlowPower},
	{BusyILO, BusyIDRAC},
	{BootOnSettings, SettingsWithoutBoot},
	{RefusesContinuous},
	{OverrideFallsToOnce, OverrideNeedsAllFields, RefusesUnchangedEnabled},
	{OnlyUsbCdBoots, OnlyCdBoots},
	{MediaUnderSystem, MediaUnderManager, MediaUnderBoth},
	{InsertImageOnly},
	{InsertNeedsProtocol},
	{InsertNeedsMethod},
	{InsertNeedsCredentials},
	{LateEjectShown, LateEjectHidden},
	{DVDOnly},
	{MediaByPatch, ConsoleSlot400, ConsoleSlot405, ConsoleSlotNoAction, OnlySlotOne},
	{MediaNeedsRange},
	{MediaRefusesQuery},
	{MediaNeedsISOSuffix},
	{OddTypes},
	{NullFields, MissingLinks},
}

// contradictions are the pairs from different families that no BMC can have together.
var contradictions = [][2]Quirk{
	{NeedsIfMatch, WeakETagRefused},
	{MediaByPatch, InsertImageOnly},
	{MediaByPatch, InsertNeedsProtocol},
	{MediaByPatch, InsertNeedsMethod},
	{MediaByPatch, InsertNeedsCredentials},
	{OverrideAlwaysContinuous, RefusesContinuous},
	{OverrideAlwaysContinuous, OverrideFallsToOnce},
	{OverrideAlwaysContinuous, RefusesUnchangedEnabled},
	{OverrideAlwaysContinuous, OnlyUsbCdBoots},
	{RefusesBootMode, OverrideNeedsAllFields},
	{BIOSUpdateStartsAtReboot, BIOSUpdateAwaitsReboot},
	{OnlySlotOne, IDRAC8},
	{OnlySlotOne, IDRAC9Before6},
}

// identity is what a BMC says it is.
type identity struct{ vendor, model, managerModel, firmware string }

const dell = "Dell"

// manufacturer is the name on the system, where vendor is the one on the service root.
func (i identity) manufacturer() string {
	if i.vendor == dell {
		return "Dell Inc."
	}
	return i.vendor
}

var plainIdentity = identity{"Simulated", "Simulated server", "Simulated BMC", "1.0.0"}

// identities covers the quirks that a client can only foresee from the vendor or model.
var identities = []struct {
	quirk Quirk
	identity
}{
	{OnlyCdBoots, identity{"Supermicro", "ARS-111GL-NHR", "ASPEED", "01.02.01"}},
	{OnlyUsbCdBoots, identity{"Supermicro", "SYS-120U-TNR", "ASPEED", "01.01.10"}},
	{OverrideFallsToOnce, identity{"Supermicro", "SYS-120U-TNR", "ASPEED", "01.01.10"}},
	{OverrideNeedsAllFields, identity{"AMI", "Simulated server", "MegaRAC", "23.11.20"}},
	{IDRAC8, identity{dell, "PowerEdge R630", "13G Monolithic", "2.83.83.83"}},
	{IDRAC9Before6, identity{dell, "PowerEdge R640", "14G Monolithic", "5.10.50.00"}},
	{IDRAC10, identity{dell, "PowerEdge R770", "17G Monolithic", "1.20.60.50"}},
	{OnlySlotOne, identity{dell, "PowerEdge R770", "17G Monolithic", "1.20.60.50"}},
	{DellIdentity, identity{dell, "PowerEdge R750", "15G Monolithic", "6.10.30.00"}},
	{EnhancedHBA, identity{dell, "PowerEdge R750", "15G Monolithic", "6.10.30.00"}},
	{RefusesUnchangedEnabled, plainIdentity},
}

func identityOf(quirks ...Quirk) (identity, bool) {
	for _, row := range identities {
		if slices.Contains(quirks, row.quirk) {
			return row.identity, true
		}
	}
	return plainIdentity, false
}

// Quirks lists the quirks of sessions, power and booting, none of which keeps a machine from being deployed.
func Quirks() []Quirk { return slices.Concat(quirkFamilies...) }

// Excludes reports whether no machine can have both quirks. Any set without such a pair is allowed.
func (q Quirk) Excludes(other Quirk) bool {
	if q == other {
		return false
	}
	both := func(set []Quirk) bool { return slices.Contains(set, q) && slices.Contains(set, other) }
	mine, mineIsFixed := identityOf(q)
	theirs, theirsIsFixed := identityOf(other)
	return mineIsFixed && theirsIsFixed && mine.vendor != theirs.vendor ||
		slices.ContainsFunc(slices.Concat(quirkFamilies, maintenanceFamilies, slowFamilies), both) ||
		slices.ContainsFunc(contradictions, func(pair [2]Quirk) bool { return both(pair[:]) })
}

func checkQuirks(quirks []Quirk) error {
	known := slices.Concat(Quirks(), MaintenanceQuirks(), SlowQuirks())
	for i, quirk := range quirks {
		if !slices.Contains(known, quirk) {
			return fmt.Errorf("unknown quirk %q; there are %v", quirk, known)
		}
		if j := slices.IndexFunc(quirks[:i], quirk.Excludes); j >= 0 {
			return fmt.Errorf("the quirks %s and %s exclude each other", quirks[j], quirk)
		}
	}
	return nil
}

// has reports whether the machine has any of the quirks.
func (m *Machine) has(quirks ...Quirk) bool {
	return slices.ContainsFunc(quirks, func(quirk Quirk) bool { return slices.Contains(m.quirks, quirk) })
}
