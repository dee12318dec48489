package raid

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unironic/drivers"
)

const (
	// Controllers round a volume's share of each drive, and keep some of the drive for themselves.
	roundingPerDrive = 64 << 20
	// maxPlanTries bounds the search, which is exponential for a target that cannot be met.
	maxPlanTries = 20000
)

// raidLevels gives the drive counts that a level takes, and how many of n drives hold data.
var raidLevels = map[string]struct {
	least, most, step int
	data              func(n int) int
}{
	"0":   {1, 1000, 1, func(n int) int { return n }},
	"1":   {2, 2, 1, func(int) int { return 1 }},
	"5":   {3, 1000, 1, func(n int) int { return n - 1 }},
	"6":   {4, 1000, 1, func(n int) int { return n - 2 }},
	"1+0": {4, 1000, 2, func(n int) int { return n / 2 }},
	"5+0": {6, 1000, 2, func(n int) int { return n - 2 }},
	"6+0": {8, 1000, 2, func(n int) int { return n - 4 }},
}

// Plan returns the volumes of target that do not exist yet, in the order to create them: the
// root volume as early as it can be, and a "MAX" after the volumes that share its drives. It never
// deletes, and uses the drives of a volume that is not in target only for share_physical_disks.
// Planning again after creating some of the volumes gives the rest. To skip the root volume or the
// others, filter the result by Root. Errors match ErrInvalid.
func Plan(target Target, controllers []drivers.Controller) ([]drivers.NewVolume, error) {
	p := &planner{controllers: controllers, disks: target.LogicalDisks}
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", drivers.ErrInvalid, err)
	}
	volumes, ok := p.solve()
	if !ok {
		return nil, fmt.Errorf("%w: %w", drivers.ErrInvalid, p.problem)
	}
	order := func(v drivers.NewVolume) int {
		waits := v.Bytes == 0 && slices.ContainsFunc(volumes, func(other drivers.NewVolume) bool {
			return other.Bytes != 0 && other.Controller == v.Controller &&
				slices.ContainsFunc(other.Drives, func(id string) bool { return slices.Contains(v.Drives, id) })
		})
		switch {
		case waits:
			return 2
		case v.Root:
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(volumes), func(a, b drivers.NewVolume) int {
		return order(a) - order(b)
	}), nil
}

type planner struct {
	controllers []drivers.Controller
	disks       []TargetDisk
	tries       int
	// problem describes the disk at which the search got furthest, and left counts the disks that were still to place.
	problem error
	left    int
}

// driveKey is needed because drive ids repeat from one controller to the next.
type driveKey struct{ controller, drive string }

type driveUse struct {
	bytes int64
	// closed means that the drive takes no further volume.
	closed bool
}

type driveUses map[driveKey]driveUse

func (u driveUses) add(controller string, drives []string, bytes int64, closed bool) {
	for _, id := range drives {
		key := driveKey{controller, id}
		u[key] = driveUse{bytes: u[key].bytes + bytes, closed: u[key].closed || closed}
	}
}

func (p *planner) check() error {
	if len(p.disks) == 0 {
		return errors.New("the RAID configuration has no logical_disks")
	}
	roots := 0
	for i, disk := range p.disks {
		if disk.Root {
			roots++
		}
		if err := p.checkDisk(disk); err != nil {
			return fmt.Errorf("logical disk %d: %w", i+1, err)
		}
	}
	if roots > 1 {
		return errors.New("only one logical disk can have is_root_volume")
	}
	return nil
}

func (p *planner) checkDisk(disk TargetDisk) error {
	_, known := raidLevels[disk.Level]
	count := cmp.Or(len(disk.Drives), disk.DriveCount)
	switch {
	case !known:
		return fmt.Errorf("raid_level %.20q is not one of %s", disk.Level,
			strings.Join(slices.Sorted(maps.Keys(raidLevels)), ", "))
	case disk.Size <= 0 && disk.Size != SizeMax:
		return errors.New(`size_gb must be at least 1, or "MAX"`)
	case disk.Controller == "software":
		return errors.New("software RAID needs the raid_interface agent")
	case disk.DriveCount != 0 && disk.DriveCount != count:
		return fmt.Errorf("number_of_physical_disks is %d, but physical_disks names %d", disk.DriveCount, count)
	case count != 0 && !levelTakes(disk.Level, count):
		return fmt.Errorf("RAID %s cannot be made of %d drives", disk.Level, count)
	case len(slices.Compact(slices.Sorted(slices.Values(disk.Drives)))) != len(disk.Drives):
		return errors.New("physical_disks names a drive twice")
	}
	var holders []string
	for _, controller := range p.controllers {
		if suits(controller, disk) {
			holders = append(holders, controller.ID)
		}
	}
	if len(holders) == 0 {
		return fmt.Errorf("no RAID controller has %s; %s", disk.needs(), p.describe(nil))
	}
	if len(holders) > 1 && len(disk.Drives) > 0 {
		return fmt.Errorf("the controllers %s all have such physical_disks; set controller",
			strings.Join(holders, ", "))
	}
	return nil
}

func levelTakes(name string, drives int) bool {
	level := raidLevels[name]
	return drives >= level.least && drives <= level.most && drives%level.step == 0
}

func suits(c drivers.Controller, disk TargetDisk) bool {
	return c.RAID && (disk.Controller == "" || disk.Controller == c.ID) &&
		(len(c.Levels) == 0 || slices.Contains(c.Levels, disk.Level)) &&
		len(drivesOf(c, disk.Drives)) == len(disk.Drives)
}

func drivesOf(c drivers.Controller, ids []string) []drivers.Drive {
	return slices.DeleteFunc(slices.Clone(c.Drives), func(d drivers.Drive) bool { return !slices.Contains(ids, d.ID) })
}

func (d TargetDisk) takes(drive drivers.Drive) bool {
	return (d.DiskType == "" || strings.EqualFold(d.DiskType, drive.Type)) &&
		(d.Interface == "" || strings.EqualFold(d.Interface, drive.Interface))
}

// perDrive is how much of each of n drives a volume takes.
func perDrive(level string, bytes int64, n int) int64 {
	data := int64(1)
	if levelTakes(level, n) {
		data = int64(raidLevels[level].data(n))
	}
	return (bytes + data - 1) / data
}

func (p *planner) existingUse() driveUses {
	use := driveUses{}
	for _, controller := range p.controllers {
		for _, volume := range controller.Volumes {
			use.add(controller.ID, volume.Drives, max(1, perDrive(volume.Level, volume.Bytes, len(volume.Drives))),
				false)
			if len(volume.Drives) == 0 { // It could be on any of them.
				for _, drive := range controller.Drives {
					use.add(controller.ID, []string{drive.ID}, 1, true)
				}
			}
		}
	}
	return use
}

// place finds drives for the disks with these indexes, going back on a choice that leaves too few
// for the rest.
func (p *planner) place(indexes []int, use driveUses) ([]drivers.NewVolume, bool) {
	if len(indexes) == 0 {
		return nil, true
	}
	disk := p.disks[indexes[0]]
	for _, controller := range p.controllers {
		if !suits(controller, disk) {
			continue
		}
		for _, drives := range p.choices(disk, controller, use) {
			if p.tries++; p.tries > maxPlanTries {
				break
			}
			volume := drivers.NewVolume{
				Controller: controller.ID, Name: disk.Name, Level: disk.Level,
				Bytes: max(0, int64(disk.Size)) * drivers.GiB, Drives: drives, Root: disk.Root,
			}
			next := maps.Clone(use)
			next.add(controller.ID, drives, max(1, perDrive(disk.Level, volume.Bytes, len(drives))),
				!disk.Share || disk.Size == SizeMax)
			if rest, ok := p.place(indexes[1:], next); ok {
				return append([]drivers.NewVolume{volume}, rest...), true
			}
		}
	}
	if p.problem == nil || len(indexes) < p.left {
		size := fmt.Sprintf("%d GiB", disk.Size)
		if disk.Size == SizeMax {
			size = "MAX"
		}
		p.left = len(indexes)
		p.problem = fmt.Errorf("logical disk %d: too few free drives for %s with %s; %s", indexes[0]+1, size,
			disk.needs(), p.describe(use))
	}
	return nil, false
}

// choices lists the sets of drives that could hold disk, best first: alike, small and few.
func (p *planner) choices(disk TargetDisk, controller drivers.Controller, use driveUses) [][]string {
	free := func(d drivers.Drive) int64 { return d.Bytes - use[driveKey{controller.ID, d.ID}].bytes }
	fits := func(d drivers.Drive, n int) bool {
		used := use[driveKey{controller.ID, d.ID}]
		need := int64(drivers.GiB)
		if disk.Size != SizeMax {
			need = perDrive(disk.Level, int64(disk.Size)*drivers.GiB, n)
		}
		return !d.Unusable && !used.closed && (disk.Share || used.bytes == 0) && disk.takes(d) && free(d) >= need
	}
	if n := len(disk.Drives); n > 0 {
		if slices.ContainsFunc(drivesOf(controller, disk.Drives), func(d drivers.Drive) bool { return !fits(d, n) }) {
			return nil
		}
		return [][]string{disk.Drives}
	}

	drives := slices.SortedStableFunc(slices.Values(controller.Drives), func(a, b drivers.Drive) int {
		return cmp.Compare(free(a), free(b))
	})
	var kinds []drivers.Drive
	for _, drive := range drives {
		if !slices.Contains(kinds, kindOf(drive)) {
			kinds = append(kinds, kindOf(drive))
		}
	}
	var choices [][]string
	for _, kind := range kinds {
		for n := 1; n <= len(drives); n++ {
			if !levelTakes(disk.Level, n) || (disk.DriveCount != 0 && disk.DriveCount != n) {
				continue
			}
			var ids []string
			for _, drive := range drives {
				if kindOf(drive) == kind && fits(drive, n) && !p.kept(controller, drive) {
					ids = append(ids, drive.ID)
				}
			}
			if len(ids) >= n {
				choices = append(choices, ids[:n])
			}
		}
	}
	return choices
}

func kindOf(d drivers.Drive) drivers.Drive {
	return drivers.Drive{Bytes: d.Bytes, Type: d.Type, Interface: d.Interface}
}

// kept reports whether a logical disk names the drive and does not share it.
func (p *planner) kept(controller drivers.Controller, drive drivers.Drive) bool {
	return slices.ContainsFunc(p.disks, func(d TargetDisk) bool {
		return !d.Share && slices.Contains(d.Drives, drive.ID) && suits(controller, d)
	})
}

func (d TargetDisk) needs() string {
	needs := []string{"raid_level " + d.Level}
	for _, part := range [][2]string{
		{"controller", d.Controller}, {"disk_type", d.DiskType}, {"interface_type", d.Interface},
		{"physical_disks", strings.Join(d.Drives, " ")},
	} {
		if part[1] != "" {
			needs = append(needs, fmt.Sprintf("%s %.200q", part[0], part[1]))
		}
	}
	if d.DriveCount != 0 {
		needs = append(needs, fmt.Sprintf("%d drives", d.DriveCount))
	}
	return strings.Join(needs, ", ")
}

func (p *planner) describe(use driveUses) string {
	var parts []string
	for _, controller := range p.controllers {
		if !controller.RAID {
			continue
		}
		var drives []string
		for _, d := range controller.Drives {
			facts := fmt.Sprintf("%d GiB %s %s", d.Bytes/drivers.GiB, d.Interface, d.Type)
			if d.Unusable {
				facts += " unusable"
			} else if use[driveKey{controller.ID, d.ID}].bytes > 0 {
				facts += " taken"
			}
			drives = append(drives, fmt.Sprintf("%s (%s)", d.ID, strings.Join(strings.Fields(facts), " ")))
		}
		name := controller.ID
		if len(controller.Levels) > 0 {
			name += " (levels " + strings.Join(controller.Levels, ", ") + ")"
		}
		parts = append(parts, name+" has "+cmp.Or(strings.Join(drives, ", "), "no drives"))
	}
	return fmt.Sprintf("%.1500s", cmp.Or(strings.Join(parts, "; "), "the BMC shows no RAID controller"))
}
