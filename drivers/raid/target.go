package raid

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Target is a node's target_raid_config; decode its JSON into this.
type Target struct {
	LogicalDisks []TargetDisk `json:"logical_disks"`
}

// TargetDisk is one wanted volume.
type TargetDisk struct {
	Size       TargetSize `json:"size_gb"`
	Level      string     `json:"raid_level"`
	DiskType   string     `json:"disk_type"`
	Interface  string     `json:"interface_type"`
	Controller string     `json:"controller"`
	Drives     []string   `json:"physical_disks"`
	DriveCount int        `json:"number_of_physical_disks"`
	Name       string     `json:"volume_name"`
	Root       bool       `json:"is_root_volume"`
	Share      bool       `json:"share_physical_disks"`
}

// TargetSize is a number of GiB, or SizeMax.
type TargetSize int64

// SizeMax is "MAX": all the space that is left.
const SizeMax TargetSize = -1

// UnmarshalJSON takes a whole number or "MAX".
func (s *TargetSize) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `" `)
	if strings.EqualFold(text, "MAX") {
		*s = SizeMax
		return nil
	}
	size, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return fmt.Errorf(`size_gb is %.40s, and must be a whole number of GiB or "MAX"`, data)
	}
	*s = TargetSize(size)
	return nil
}

// MarshalJSON is the reverse of UnmarshalJSON.
func (s TargetSize) MarshalJSON() ([]byte, error) {
	if s == SizeMax {
		return json.Marshal("MAX")
	}
	return json.Marshal(int64(s))
}
