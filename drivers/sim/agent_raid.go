package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	raidInterface = "raid"
	createRAID    = "create_configuration"
	deleteRAID    = "delete_configuration"
	applyRAID     = "apply_configuration"
)

// SoftwareRAID is an md device that the agent has made.
type SoftwareRAID struct {
	Device  string // such as /dev/md0
	Level   string // as in Ironic: 0, 1, 1+0, 5 or 6
	SizeGiB int
	Members []string
}

func raidError(format string, arguments ...any) error {
	return failure("SoftwareRAIDError", "Software RAID operation failed", "Software RAID caused unknown error: "+format,
		arguments...)
}

func (a *agent) runRAIDStep(name string, args object) (result object, err error) {
	var signature commandSpec
	config, deleting := field[object](a.cachedNode(), "target_raid_config"), name == deleteRAID
	if name == applyRAID {
		signature = commandSpec{required: []string{"raid_config"}, optional: []string{"delete_existing"}}
		config, deleting = field[object](args, "raid_config"), args["delete_existing"] != false
	}
	if err := signature.checkParams(name, args); err != nil {
		return nil, err
	}
	var wanted []object
	for _, given := range field[[]any](config, "logical_disks") {
		disk, _ := given.(object)
		wanted = append(wanted, disk)
	}
	if name == createRAID && !slices.ContainsFunc(wanted, isSoftware) {
		return object{}, nil
	}
	if name != deleteRAID {
		if err := checkSoftwareRAID(wanted); err != nil {
			return nil, err
		}
	}
	m, node := a.machine, a.cachedNode()
	m.during(a.ctx, func() {
		if deleting {
			m.deleteSoftwareRAID()
		}
		if name != deleteRAID {
			result, err = config, m.createSoftwareRAID(wanted, node)
		}
	})
	return result, err
}

func isSoftware(disk object) bool { return disk["controller"] == "software" }

func softwareLevel(disk object) (raidLevel, bool) {
	level, known := raidLevels["RAID"+strings.Replace(field[string](disk, "raid_level"), "1+0", "10", 1)]
	return level, known
}

func checkSoftwareRAID(wanted []object) error {
	switch {
	case len(wanted) != 1 && len(wanted) != 2:
		return raidError("one or two logical disks are required")
	case wanted[0]["raid_level"] != "1":
		return raidError("the first logical disk must be RAID-1")
	case len(wanted) == 2 && wanted[0]["size_gb"] == "MAX" && wanted[1]["size_gb"] == "MAX":
		return raidError("only one logical disk can have the size 'MAX'")
	}
	for _, disk := range wanted {
		size, _ := field[json.Number](disk, "size_gb").Int64()
		switch _, known := softwareLevel(disk); {
		case !isSoftware(disk):
			return raidError("all logical disks must have 'controller'='software'")
		case !known:
			return raidError("RAID level %v is not supported", disk["raid_level"])
		case size <= 0 && disk["size_gb"] != "MAX":
			return raidError("size_gb must be a positive integer or 'MAX'")
		case disk["physical_disks"] != nil && len(field[[]any](disk, "physical_disks")) < 2:
			return raidError("physical_disks must be a list of at least 2 device hints")
		}
	}
	return nil
}

// raidMembers picks a different disk for each hint, and without hints all of them.
func raidMembers(disks []Disk, wanted object) ([]Disk, error) {
	given := field[[]any](wanted, "physical_disks")
	if given == nil {
		return disks, nil
	}
	var members []Disk
	for _, entry := range given {
		hints, _ := entry.(object)
		i := slices.IndexFunc(disks, func(disk Disk) bool {
			matches, _ := disk.matches(hints) // a malformed hint matches nothing
			return matches && len(hints) > 0 && !slices.Contains(members, disk)
		})
		if i < 0 {
			return nil, raidError("no candidates left for physical disk %v", entry)
		}
		members = append(members, disks[i])
	}
	return members, nil
}

// The methods below need m.mu held.

func (m *Machine) createSoftwareRAID(wanted []object, node object) error {
	usable, err := usableDisks(m.disks, node)
	if err != nil {
		return err
	}
	var disks []Disk
	for _, i := range usable {
		if !strings.HasPrefix(m.disks[i].Name, "/dev/md") {
			disks = append(disks, m.disks[i])
		}
	}
	// The one that takes what is left is laid out last.
	if len(wanted) == 2 && wanted[0]["size_gb"] == "MAX" {
		wanted = []object{wanted[1], wanted[0]}
	}
	var made []SoftwareRAID
	usedGiB := map[string]int{}
	for i, logical := range wanted {
		members, err := raidMembers(disks, logical)
		if err != nil {
			return err
		}
		array, err := m.layOut(logical, members, usedGiB)
		if err != nil {
			return err
		}
		array.Device = fmt.Sprintf("/dev/md%d", len(m.arrays)+i)
		made = append(made, array)
	}
	for _, array := range made {
		m.attachDisk(Disk{Name: array.Device, SizeGiB: array.SizeGiB})
	}
	m.arrays = append(m.arrays, made...)
	return nil
}

// layOut takes a partition of size_gb from each member. The first GiB of each goes to tables and boot partitions.
func (m *Machine) layOut(logical object, members []Disk, usedGiB map[string]int) (SoftwareRAID, error) {
	array := SoftwareRAID{Level: field[string](logical, "raid_level")}
	level, _ := softwareLevel(logical)
	if len(members) == 0 || len(members) < level.fewest && array.Level != "1" {
		// mdadm is forced to mirror even one disk
		return array, raidError("RAID level %s cannot be made of %d disks", array.Level, len(members))
	}
	free := math.MaxInt
	for _, disk := range members {
		inUse := slices.ContainsFunc(m.arrays, func(a SoftwareRAID) bool {
			return slices.Contains(a.Members, disk.Name)
		})
		if inUse || m.contents[m.diskIndex(disk.Name)].ImageSHA256 != "" {
			return array, raidError("Partitions detected on devices %s during RAID config.", disk.Name)
		}
		free = min(free, disk.SizeGiB-1-usedGiB[disk.Name])
		array.Members = append(array.Members, disk.Name)
	}
	asked, _ := field[json.Number](logical, "size_gb").Int64() // zero for MAX
	size := cmp.Or(int(asked), free)
	if size <= 0 || size > free {
		return array, raidError("Failed to create partitions on %v: %d GiB are free", array.Members, free)
	}
	for _, name := range array.Members {
		usedGiB[name] += size
	}
	array.SizeGiB = size * level.data(len(members))
	return array, nil
}

func (m *Machine) deleteSoftwareRAID() {
	for _, array := range m.arrays {
		m.detachDisk(array.Device)
		for _, name := range array.Members {
			m.store(DiskContents{Name: name})
		}
	}
	m.arrays = nil
}
