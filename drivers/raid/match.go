package raid

import (
	"maps"
	"slices"
	"strings"

	"unironic/drivers"
)

// volumeKey is a volume by its indexes.
type volumeKey struct{ controller, volume int }

// pairing says which logical disk each existing volume is.
type pairing map[volumeKey]int

// solve pairs as many logical disks as it can with volumes that exist, and places the others.
func (p *planner) solve() ([]drivers.NewVolume, bool) {
	use := p.existingUse()
	fitting := make([][]volumeKey, len(p.disks))
	var order []int
	for i, disk := range p.disks {
		order = append(order, i)
		for c, controller := range p.controllers {
			for v, volume := range controller.Volumes {
				if disk.metBy(controller, volume, use) && !p.namedForAnother(i, volume) {
					fitting[i] = append(fitting[i], volumeKey{c, v})
				}
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return p.disks[a].freedom() - p.disks[b].freedom() })
	// The root volume is made first, so if only one of two equal volumes exists, it is the root.
	rootFirst := slices.Clone(order)
	if i := slices.IndexFunc(order, func(i int) bool { return p.disks[i].Root }); i > 0 {
		rootFirst = slices.Concat(order[i:i+1], order[:i], order[i+1:])
	}
	largest := pairing{}
	for _, disk := range rootFirst {
		largest.extend(disk, fitting, map[volumeKey]bool{})
	}
	if volumes, ok := p.placeUnpaired(order, largest, use); ok {
		return volumes, true
	}

	// Disks that look alike may differ in what they share, so another pairing can leave room.
	var search func(rest []int, pairs pairing) ([]drivers.NewVolume, bool)
	search = func(rest []int, pairs pairing) ([]drivers.NewVolume, bool) {
		if p.tries++; p.tries > maxPlanTries || len(pairs)+len(rest) < len(largest) {
			return nil, false
		}
		if len(rest) == 0 {
			return p.placeUnpaired(order, pairs, use)
		}
		for _, at := range fitting[rest[0]] {
			if _, taken := pairs[at]; !taken {
				more := maps.Clone(pairs)
				more[at] = rest[0]
				if volumes, ok := search(rest[1:], more); ok {
					return volumes, true
				}
			}
		}
		return search(rest[1:], pairs)
	}
	return search(rootFirst, pairing{})
}

// extend pairs one more disk. A disk that fits several volumes gives way to one that has no other.
func (pairs pairing) extend(disk int, fitting [][]volumeKey, seen map[volumeKey]bool) bool {
	for _, at := range fitting[disk] {
		if seen[at] {
			continue
		}
		seen[at] = true
		if owner, taken := pairs[at]; !taken || pairs.extend(owner, fitting, seen) {
			pairs[at] = disk
			return true
		}
	}
	return false
}

func (p *planner) placeUnpaired(order []int, pairs pairing, use driveUses) ([]drivers.NewVolume, bool) {
	order, use = slices.Clone(order), maps.Clone(use)
	for at, disk := range pairs {
		controller := p.controllers[at.controller]
		use.add(controller.ID, controller.Volumes[at.volume].Drives, 0, !p.disks[disk].Share)
		order = slices.DeleteFunc(order, func(i int) bool { return i == disk })
	}
	return p.place(order, use)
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

// namedForAnother is the only place where pairing looks at names, since some BMCs ignore or shorten them.
func (p *planner) namedForAnother(disk int, volume drivers.Volume) bool {
	named := func(d TargetDisk) bool { return d.Name != "" && strings.EqualFold(d.Name, volume.Name) }
	return !named(p.disks[disk]) && slices.ContainsFunc(p.disks, named)
}

func (d TargetDisk) metBy(controller drivers.Controller, volume drivers.Volume, use driveUses) bool {
	drives := drivesOf(controller, volume.Drives)
	unfit := func(drive drivers.Drive) bool { return !d.takes(drive) }
	if volume.Level != d.Level || !suits(controller, d) || slices.ContainsFunc(drives, unfit) {
		return false
	}
	// Some BMCs do not say which drives a volume is on.
	if n := len(volume.Drives); n > 0 {
		if d.DriveCount != 0 && d.DriveCount != n {
			return false
		}
		if len(d.Drives) > 0 && !slices.Equal(slices.Sorted(slices.Values(d.Drives)),
			slices.Sorted(slices.Values(volume.Drives))) {
			return false
		}
	}
	if d.Size == SizeMax {
		return len(drives) == 0 || slices.ContainsFunc(drives, func(drive drivers.Drive) bool {
			return drive.Bytes-use[driveKey{controller.ID, drive.ID}].bytes <= max(drivers.GiB, drive.Bytes/50)
		})
	}
	difference := volume.Bytes - int64(d.Size)*drivers.GiB
	return max(difference, -difference) <= max(drivers.GiB/2, int64(len(drives))*roundingPerDrive)
}
