package plan

import (
	"slices"

	"unironic/drivers"
)

// The subjects of BMC changes. Any other is a firmware component.
const (
	SubjectSettings = "the BIOS settings"
	SubjectVolumes  = "the RAID volumes"
	SubjectModes    = "the modes of the RAID controllers and drives"
	SubjectForeign  = "the foreign RAID configuration"
	// SubjectFirmware is an image whose component nobody has named.
	SubjectFirmware = "the firmware"
)

// IsFirmware reports whether a BMC change with this subject is a firmware update.
func IsFirmware(subject string) bool {
	return !slices.Contains([]string{SubjectSettings, SubjectVolumes, SubjectModes, SubjectForeign}, subject)
}

// MayRestartBMC reports whether the image may be the BMC's own.
func MayRestartBMC(subject string) bool {
	return subject == drivers.FirmwareBMC || subject == SubjectFirmware
}
