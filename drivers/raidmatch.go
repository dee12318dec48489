package drivers

import (
	"slices"
	"strings"
)

// missing pairs as many logical disks as it can with volumes that exist, and returns the indexes of
// the others in the order to place them. It closes the drives of paired disks that do not share.
func (p *raidPlan) missing(use driveUses) []int {
	type place struct{ controller, volume int }
	owners := map[place]int{}
	// A disk that fits several volumes gives way to one that fits only its volume.
	var pair func(disk int, seen map[place]bool) bool
	pair = func(disk int, seen map[place]bool) bool {
		for c, controller := range p.controllers {
			for v, volume := range controller.Volumes {
				at := place{c, v}
				if seen[at] || !p.disks[disk].metBy(controller, volume, use) || p.namedForAnother(disk, volume) {
					continue
				}
				seen[at] = true
				if owner, taken := owners[at]; !taken || pair(owner, seen) {
					owners[at] = disk
					return true
				}
			}
		}
		return false
	}

	indexes := make([]int, len(p.disks))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return p.disks[a].freedom() - p.disks[b].freedom() })
	// The root volume is made first, so of two alike it is the one that exists.
	rootFirst := slices.Clone(indexes)
	if i := slices.IndexFunc(rootFirst, func(i int) bool { return p.disks[i].Root }); i > 0 {
		rootFirst = slices.Concat(indexes[i:i+1], indexes[:i], indexes[i+1:])
	}
	for _, disk := range rootFirst {
		if pair(disk, map[place]bool{}) {
			indexes = slices.DeleteFunc(indexes, func(i int) bool { return i == disk })
		}
	}
	for at, disk := range owners {
		controller := p.controllers[at.controller]
		use.add(controller.ID, controller.Volumes[at.volume].Drives, 0, !p.disks[disk].Share)
	}
	return indexes
}

// freedom orders the disks: those with a size before those that take the rest, and within each,
// those that name their drives first.
func (d TargetDisk) freedom() int {
	freedom := 0
	if d.Size == SizeMax {
		freedom += 2
	}
	if len(d.Drives) == 0 {
		freedom++
	}
	return freedom
}

// namedForAnother is the only use of names in pairing, since some BMCs ignore or shorten the name asked for.
func (p *raidPlan) namedForAnother(disk int, volume Volume) bool {
	named := func(d TargetDisk) bool { return d.Name != "" && strings.EqualFold(d.Name, volume.Name) }
	return !named(p.disks[disk]) && slices.ContainsFunc(p.disks, named)
}

func (d TargetDisk) metBy(controller Controller, volume Volume, use driveUses) bool {
	drives := controller.drives(volume.Drives)
	if volume.Level != d.Level || !controller.suits(d) || slices.ContainsFunc(drives, func(drive Drive) bool { return !d.takes(drive) }) {
		return false
	}
	// Some BMCs do not say which drives a volume is on.
	if n := len(volume.Drives); n > 0 {
		if d.DriveCount != 0 && d.DriveCount != n {
			return false
		}
		if len(d.Drives) > 0 && !slices.Equal(slices.Sorted(slices.Values(d.Drives)), slices.Sorted(slices.Values(volume.Drives))) {
			return false
		}
	}
	if d.Size == SizeMax {
		return len(drives) == 0 || slices.ContainsFunc(drives, func(drive Drive) bool {
			return drive.Bytes-use[driveKey{controller.ID, drive.ID}].bytes <= max(gibibyte, drive.Bytes/50)
		})
	}
	difference := volume.Bytes - int64(d.Size)*gibibyte
	return max(difference, -difference) <= max(gibibyte/2, int64(len(drives))*roundingPerDrive)
}
