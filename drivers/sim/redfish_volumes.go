package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Volume is a logical disk of the RAID controller.
type Volume struct {
	ID            string
	Name          string
	RAIDType      string // as in Redfish: RAID0, RAID1 and so on
	CapacityBytes int64
	Drives        []int  // indexes into MachineConfig.Drives
	Device        string // its name among the machine's disks
	WWN           string
}

type raidLevel struct {
	volumeType string
	fewest     int
	multiple   int             // the number of drives is a multiple of this
	data       func(n int) int // how many drives' worth of n hold data
}

var raidLevels = map[string]raidLevel{
	"RAID0":  {"NonRedundant", 1, 1, func(n int) int { return n }},
	"RAID1":  {"Mirrored", 2, 1, func(int) int { return 1 }},
	"RAID5":  {"StripedWithParity", 3, 1, func(n int) int { return n - 1 }},
	"RAID6":  {"StripedWithParity", 4, 1, func(n int) int { return n - 2 }},
	"RAID10": {"SpannedMirrors", 4, 2, func(n int) int { return n / 2 }},
}

func raidTypes() []string { return slices.Sorted(maps.Keys(raidLevels)) }

func (v Volume) dataDrives() int64 { return int64(raidLevels[v.RAIDType].data(len(v.Drives))) }

// The methods in this file need m.mu held.

// raidApplyTimes lists the default first.
func (m *Machine) raidApplyTimes() []string {
	if m.has(RAIDAtReboot) {
		return []string{applyOnReset}
	}
	return []string{applyAtOnce, applyOnReset}
}

func (m *Machine) newRAIDTask(name, applyTime string, work func(*task) error) *task {
	t := m.newTask(name, work)
	t.jobType = "RAIDConfiguration"
	if applyTime == applyAtOnce {
		t.jobType, t.needsHost = "RealTimeNoRebootConfiguration", m.has(RAIDNeedsRunningHost)
	}
	return t
}

func (m *Machine) volumeAt(path string) int {
	return slices.IndexFunc(m.volumes, func(v Volume) bool { return path == volumesPath+"/"+v.ID })
}

func (m *Machine) parseVolume(body object) (Volume, error) {
	v := Volume{
		Name:     cmp.Or(field[string](body, "Name"), field[string](body, "DisplayName")),
		RAIDType: field[string](body, "RAIDType"),
	}
	level, known := raidLevels[v.RAIDType]
	if !known {
		return v, fmt.Errorf("RAIDType must be one of %v", raidTypes())
	}
	for _, given := range slices.Concat(field[[]any](body, "Links", "Drives"), field[[]any](body, "Drives")) {
		drive, _ := given.(object)
		path := field[string](drive, "@odata.id")
		number, err := strconv.Atoi(strings.TrimPrefix(path, drivesPath+"/"))
		if err != nil || number < 1 || number > len(m.drives) || slices.Contains(v.Drives, number-1) {
			return v, fmt.Errorf("%q is no drive of this controller, or is named twice", path)
		}
		v.Drives = append(v.Drives, number-1)
	}
	if n := len(v.Drives); n < level.fewest || n%level.multiple != 0 {
		return v, fmt.Errorf("%s cannot be made of %d drives", v.RAIDType, n)
	}
	if body["CapacityBytes"] != nil {
		var err error
		if v.CapacityBytes, err = field[json.Number](body, "CapacityBytes").Int64(); err != nil ||
			v.CapacityBytes <= 0 {
			return v, errors.New("CapacityBytes must be a positive integer")
		}
	}
	return v, nil
}

// fit returns the capacity that a volume gets beside the present ones: without a size, all that is left.
func (m *Machine) fit(v Volume) (int64, error) {
	if !slices.Contains(m.supportedRAIDTypes(), v.RAIDType) {
		return 0, fmt.Errorf("the controller offers no %s in the mode %s", v.RAIDType, m.dell.controllerMode)
	}
	least := int64(math.MaxInt64)
	for _, i := range v.Drives {
		if state := m.dell.drives[i]; state != DriveReady {
			return 0, fmt.Errorf("drive %d is %s", i+1, state)
		}
		free := int64(m.drives[i].SizeGiB) * gibibyte
		for _, other := range m.volumes {
			if slices.Contains(other.Drives, i) {
				free -= other.CapacityBytes / other.dataDrives()
			}
		}
		least = min(least, free)
	}
	room := least * v.dataDrives()
	if room <= 0 || v.CapacityBytes > room {
		return 0, fmt.Errorf("the drives have room for %d bytes", room)
	}
	return cmp.Or(v.CapacityBytes, room), nil
}

func (m *Machine) createVolume(r redfishRequest) reply {
	if name := unknownKey(r.body, "Name", "DisplayName", "RAIDType", "VolumeType", "CapacityBytes", "Encrypted",
		"Links", "Drives", "MediaSpanCount", "StripSizeBytes", operationTimeField); name != "" {
		return propertyUnknown(name)
	}
	applyTime := cmp.Or(field[string](r.body, operationTimeField), m.raidApplyTimes()[0])
	if !slices.Contains(m.raidApplyTimes(), applyTime) {
		return valueNotInList(applyTime, operationTimeField)
	}
	v, err := m.parseVolume(r.body)
	if err == nil && applyTime == applyAtOnce {
		// a pending deletion may still make room for a volume that is created later
		_, err = m.fit(v)
	}
	if err != nil {
		return badRequest("PropertyValueIncorrect", "The volume cannot be created: %s.", err.Error())
	}
	m.counts.VolumeCreations++
	number := m.counts.VolumeCreations
	v.ID, v.WWN = strconv.Itoa(number), fmt.Sprintf("0x600508b1%04x%04x", m.ordinal, number)
	v.Name = cmp.Or(v.Name, "Volume "+v.ID)
	return m.startTask(m.newRAIDTask("Create volume", applyTime, func(*task) error { return m.addVolume(v) }),
		applyTime)
}

func (m *Machine) addVolume(v Volume) (err error) {
	if v.CapacityBytes, err = m.fit(v); err != nil {
		return err
	}
	for letter := 'a'; v.Device == "" || m.diskIndex(v.Device) >= 0; letter++ {
		if letter > 'z' {
			return errors.New("the controller has too many volumes")
		}
		v.Device = "/dev/sd" + string(letter)
	}
	m.volumes = append(m.volumes, v)
	m.attachDisk(Disk{
		Name: v.Device, SizeGiB: int(v.CapacityBytes / gibibyte), Model: "Simulated volume", WWN: v.WWN,
		HCTL: "1:2:" + v.ID + ":0", Rotational: m.drives[v.Drives[0]].Rotational,
	})
	return nil
}

func (m *Machine) deleteVolume(r redfishRequest) reply {
	applyTime := cmp.Or(field[string](r.body, operationTimeField), m.raidApplyTimes()[0])
	if !slices.Contains(m.raidApplyTimes(), applyTime) {
		return valueNotInList(applyTime, operationTimeField)
	}
	m.counts.VolumeDeletions++
	path := r.path
	t := m.newRAIDTask("Delete volume", applyTime, func(*task) error {
		i := m.volumeAt(path)
		if i < 0 {
			return errors.New("the volume does not exist")
		}
		m.detachDisk(m.volumes[i].Device)
		m.volumes = slices.Delete(m.volumes, i, i+1)
		return nil
	})
	return m.startTask(t, applyTime)
}
