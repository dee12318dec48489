package steps

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"unironic/drivers"
)

const (
	shutdownTime = 20 * time.Second
	taskTime     = time.Minute
)

// fakeMachine is a machine and its BMC, with every capability. The names of its reads start with "read".
type fakeMachine struct {
	*timeline
	habits

	power      drivers.PowerState
	vendor     string
	override   drivers.BootOverride
	media      map[drivers.MediaKind]string
	bootMode   drivers.BootMode
	secureBoot bool
	clockError time.Duration
	light      drivers.IndicatorState
	subscribed []drivers.Subscription

	bios, pendingBIOS drivers.BIOSValues
	versions          map[string]string
	// image is the URL or the upload of the last firmware update.
	image      string
	controller drivers.Controller
	tasks      []*drivers.TaskStatus

	// staged are the changes that the end of the next POST applies.
	staged []func()
	inPOST bool
	// resets tells one POST from the next, and cutOff counts those that never ended.
	resets, cutOff int
	lastPOST       string
	awayUntil      time.Time
	onBoot         func(drivers.BootDevice)
	onReset        func()
}

// habits are the ways in which BMCs differ.
type habits struct {
	postTime time.Duration
	// noProgress hides the boot progress, and staleProgress shows the last boot's until the POST ends.
	noProgress, staleProgress bool
	// failsInPOST is the start of the names of the reads that fail during a POST.
	failsInPOST string

	keepsOverride, onlyOneTimeOverride, hidesOverride bool
	// writesByTask has overrides, media and BIOS requests answered with a task.
	writesByTask bool
	// stagesSettings leaves the boot mode and secure boot to the next POST.
	stagesSettings bool
	// oneChangeAtATime refuses overrides and BIOS settings while anything is staged.
	oneChangeAtATime    bool
	dropsPendingEarly   bool
	dropsBIOSValues     bool
	takesOnlyUploads    bool
	flashesSameVersion  bool
	makesOtherRAIDLevel bool
	// restartsFor is how long the BMC is away after an update of its own firmware.
	restartsFor time.Duration

	// stagesChanges leaves firmware and RAID to the next POST, and saysReboot tells so in the receipt.
	stagesChanges, saysReboot bool
	noTasks, unnamedTasks     bool
	// taskShows is a task's state until its work is done, and taskEnds its state afterwards.
	taskShows, taskEnds drivers.TaskState
	taskTakes           time.Duration
	taskMoves           bool
}

func with(habits habits) func(*rig) { return func(r *rig) { r.bmc.habits = habits } }

func newFakeMachine(line *timeline) *fakeMachine {
	m := &fakeMachine{
		timeline: line, power: drivers.PowerOff, vendor: "Acme", bootMode: drivers.BootModeUEFI,
		media: map[drivers.MediaKind]string{}, light: drivers.IndicatorOff,
		bios: drivers.BIOSValues{"Turbo": "off", "Cores": "8"}, pendingBIOS: drivers.BIOSValues{},
		versions:   map[string]string{"bios": "1", "bmc": "1"},
		controller: drivers.Controller{ID: "c1", RAID: true},
	}
	for i := range 4 {
		drive := drivers.Drive{ID: fmt.Sprint("d", i), Bytes: 100 * drivers.GiB}
		m.controller.Drives = append(m.controller.Drives, drive)
	}
	return m
}

func (m *fakeMachine) read(what string) error {
	name := "read " + what
	if m.now.Before(m.awayUntil) || (m.inPOST && m.failsInPOST != "" && strings.HasPrefix(name, m.failsInPOST)) {
		return errSilent
	}
	return m.faultFor(name).err
}

// Power and POST

func (m *fakeMachine) PowerState(context.Context) (drivers.PowerState, error) {
	return m.power, m.read("power")
}

func (m *fakeMachine) PowerAndHealth(context.Context) (drivers.PowerState, drivers.HealthReport, error) {
	return m.power, drivers.HealthReport{System: drivers.HealthOK, Overall: drivers.HealthOK}, m.read("power")
}

func (m *fakeMachine) SetPower(_ context.Context, action drivers.PowerAction) error {
	return m.write("power "+string(action), func() {
		switch action {
		case drivers.SwitchOn, drivers.Restart, drivers.SoftRestart:
			m.start()
		case drivers.SwitchOff:
			m.stop()
		case drivers.ShutDown:
			if !m.inPOST {
				m.after(shutdownTime, m.stop)
			}
		}
	})
}

func (m *fakeMachine) stop() {
	if m.inPOST {
		m.cutOff++
	}
	m.power, m.inPOST = drivers.PowerOff, false
	m.resets++
	m.onReset()
}

func (m *fakeMachine) start() {
	m.stop()
	m.power, m.inPOST = drivers.PowerOn, true
	if m.dropsPendingEarly {
		m.after(5*time.Second, func() { clear(m.pendingBIOS) })
	}
	thisPOST := m.resets
	m.after(cmp.Or(m.postTime, 2*time.Minute), func() {
		if m.resets == thisPOST {
			m.endPOST()
		}
	})
}

func (m *fakeMachine) endPOST() {
	for _, apply := range m.staged {
		apply()
	}
	m.staged, m.inPOST, m.lastPOST = nil, false, m.now.String()
	device := m.override.Device
	if !m.override.Persistent && !m.keepsOverride {
		m.override = drivers.BootOverride{}
	}
	m.onBoot(device)
}

func (m *fakeMachine) BootProgress(context.Context) (drivers.BootProgress, error) {
	progress := drivers.BootProgress{State: drivers.POSTOver, Mark: m.lastPOST}
	if m.noProgress {
		progress = drivers.BootProgress{}
	} else if m.inPOST && !m.staleProgress {
		progress = drivers.BootProgress{State: drivers.POSTRunning, Mark: "memory test"}
	}
	return progress, m.read("boot progress")
}

// Tasks

// startTask carries out a change after a while, or stages it for the next POST.
func (m *fakeMachine) startTask(staged bool, effect func()) drivers.Receipt {
	task := &drivers.TaskStatus{State: cmp.Or(m.taskShows, drivers.TaskRunning), Message: "Ask the fan."}
	finish := func() {
		task.State = cmp.Or(m.taskEnds, drivers.TaskDone)
		effect()
	}
	if staged {
		task.State = cmp.Or(m.taskShows, drivers.TaskNeedsReboot)
		m.staged = append(m.staged, finish)
	} else {
		m.after(cmp.Or(m.taskTakes, taskTime), finish)
	}
	receipt := drivers.Receipt{NeedsReboot: m.saysReboot}
	if !m.noTasks {
		m.tasks = append(m.tasks, task)
		if !m.unnamedTasks {
			receipt.Task = strconv.Itoa(len(m.tasks))
		}
	}
	return receipt
}

// change is a write that is answered with a receipt. A task that fails has no effect.
func (m *fakeMachine) change(name string, effect func()) (receipt drivers.Receipt, err error) {
	err = m.write(name, func() {
		receipt = m.startTask(m.stagesChanges, func() {
			if m.taskEnds != drivers.TaskFailed || m.restartsFor > 0 {
				effect()
			}
		})
	})
	return receipt, err
}

// smallWrite has its effect at once, unless the BMC does such writes by a task.
func (m *fakeMachine) smallWrite(name string, effect func()) (task string, err error) {
	if !m.writesByTask {
		return "", m.write(name, effect)
	}
	receipt, err := m.change(name, effect)
	return receipt.Task, err
}

func (m *fakeMachine) Tasks(context.Context) ([]string, error) {
	var names []string
	for i := range m.tasks {
		names = append(names, strconv.Itoa(i+1))
	}
	return names, m.read("tasks")
}

func (m *fakeMachine) Task(_ context.Context, name string) (drivers.TaskStatus, error) {
	status := drivers.TaskStatus{State: drivers.TaskGone}
	if number, _ := strconv.Atoi(name); number > 0 {
		status = *m.tasks[number-1]
	}
	if m.taskMoves {
		status.Progress = m.now.String()
	}
	return status, m.read("task")
}

// Identity and boot override

func (m *fakeMachine) Identify(context.Context) (drivers.Identity, error) {
	return drivers.Identity{
		Machine: "127.0.0.1:623", UUID: "ABC", Serial: "S1", Vendor: m.vendor,
		BootMode: m.bootMode, SecureBoot: new(m.secureBoot),
	}, m.read("identity")
}

func (m *fakeMachine) MACAddresses(context.Context) ([]string, error) {
	return []string{"52:54:00:00:00:01"}, m.read("addresses")
}

func (m *fakeMachine) Inventory(context.Context) (drivers.Inventory, error) {
	return drivers.Inventory{Hostname: "seen-by-the-bmc"}, m.read("inventory")
}

func (m *fakeMachine) CheckBoot(context.Context, drivers.BootOverride) error {
	return m.read("boot check")
}

func (m *fakeMachine) BootDevices(context.Context) ([]drivers.BootDevice, error) {
	return []drivers.BootDevice{drivers.BootPXE, drivers.BootDisk, drivers.BootCD}, m.read("boot devices")
}

func (m *fakeMachine) shownOverride() drivers.BootOverride {
	if m.hidesOverride {
		return drivers.BootOverride{}
	}
	return m.override
}

func (m *fakeMachine) BootOverride(context.Context) (drivers.BootOverride, error) {
	return m.shownOverride(), m.read("override")
}

func (m *fakeMachine) SetBootOverride(_ context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	if m.oneChangeAtATime && len(m.staged) > 0 {
		return drivers.BootOverride{}, drivers.ErrPending
	}
	name := "boot " + string(want.Device)
	if want.Persistent {
		name += " always"
	}
	want.Persistent = want.Persistent && !m.onlyOneTimeOverride
	task, err := m.smallWrite(name, func() { m.override = want })
	if task != "" {
		held := want
		held.Task = task
		return held, err
	}
	return m.shownOverride(), err
}

func (m *fakeMachine) ClearBootOverride(
	_ context.Context, ours drivers.BootOverride, hidden bool,
) (drivers.BootOverride, error) {
	if m.shownOverride().Device != ours.Device && !hidden {
		return m.shownOverride(), nil
	}
	return drivers.BootOverride{}, m.write("clear override", func() { m.override = drivers.BootOverride{} })
}

// Virtual media

func (m *fakeMachine) Slots(ctx context.Context) ([]drivers.Slot, error) { return m.SlotsOf(ctx, "") }

func (m *fakeMachine) SlotsOf(_ context.Context, only drivers.MediaKind) ([]drivers.Slot, error) {
	var slots []drivers.Slot
	for _, kind := range []drivers.MediaKind{drivers.MediaCD, drivers.MediaDisk} {
		if only == "" || only == kind {
			slots = append(slots, drivers.Slot{
				Kinds: []drivers.MediaKind{kind}, MediaTypes: []string{string(kind)},
				Inserted: m.media[kind] != "", Image: m.media[kind],
			})
		}
	}
	return slots, m.read("media")
}

func (m *fakeMachine) InsertMedia(_ context.Context, kind drivers.MediaKind, url string) (drivers.Insertion, error) {
	task, err := m.smallWrite("insert "+string(kind), func() { m.media[kind] = url })
	return drivers.Insertion{Shown: m.media[kind] == url, Task: task}, err
}

func (m *fakeMachine) HasMedia(_ context.Context, kind drivers.MediaKind, url string) (bool, error) {
	return m.media[kind] == url, m.read("media")
}

func (m *fakeMachine) EjectMedia(_ context.Context, kind drivers.MediaKind) error {
	return m.write("eject "+string(kind), func() { delete(m.media, kind) })
}

// Boot mode and secure boot

func (m *fakeMachine) setting(name string, effect func()) error {
	return m.write(name, func() {
		if m.stagesSettings {
			m.staged = append(m.staged, effect)
		} else {
			effect()
		}
	})
}

func (m *fakeMachine) SecureBoot(context.Context) (bool, error) {
	return m.secureBoot, m.read("secure boot")
}

func (m *fakeMachine) SetSecureBoot(_ context.Context, on bool) error {
	return m.setting(fmt.Sprint("secure boot ", on), func() { m.secureBoot = on })
}

func (m *fakeMachine) ResetSecureBootKeys(_ context.Context, how drivers.SecureBootKeys) error {
	return m.write(string(how), func() {})
}

func (m *fakeMachine) BootMode(context.Context) (drivers.BootMode, error) {
	return m.bootMode, m.read("boot mode")
}

func (m *fakeMachine) SetBootMode(_ context.Context, mode drivers.BootMode) error {
	return m.setting("mode "+string(mode), func() { m.bootMode = mode })
}

// BIOS settings

func (m *fakeMachine) BIOSSettings(context.Context) ([]drivers.BIOSSetting, error) {
	return []drivers.BIOSSetting{{Name: "Turbo", Value: new(m.bios["Turbo"])}}, m.read("bios settings")
}

func (m *fakeMachine) BIOSState(context.Context) (drivers.BIOSState, error) {
	return drivers.BIOSState{
		Current: maps.Clone(m.bios), Pending: maps.Clone(m.pendingBIOS), WriteOnly: []string{"Password"},
		Messages: []string{"Turbo needs a bigger fan."},
	}, m.read("bios state")
}

func (m *fakeMachine) CheckBIOS(context.Context, drivers.BIOSValues) error {
	return m.read("bios check")
}

func (m *fakeMachine) StageBIOS(ctx context.Context, want drivers.BIOSValues) (drivers.Receipt, error) {
	if state, _ := m.BIOSState(ctx); len(state.Unstaged(want)) == 0 && want["Password"] == "" {
		return drivers.Receipt{}, nil
	}
	if m.oneChangeAtATime && len(m.staged) > 0 {
		return drivers.Receipt{}, drivers.ErrPending
	}
	task, err := m.smallWrite("stage bios", func() {
		maps.Copy(m.pendingBIOS, want)
		m.staged = append(m.staged, func() {
			if clear(m.pendingBIOS); !m.dropsBIOSValues {
				maps.Copy(m.bios, want)
			}
		})
	})
	return drivers.Receipt{Task: task}, err
}

func (m *fakeMachine) ResetBIOS(context.Context) (receipt drivers.Receipt, err error) {
	reset := func() { m.bios = drivers.BIOSValues{"Turbo": "auto", "Cores": "8"} }
	err = m.write("reset bios", func() {
		if started := m.startTask(true, reset); m.writesByTask {
			receipt = started
		}
	})
	return receipt, err
}

// Firmware

func (m *fakeMachine) FirmwareComponents(context.Context) ([]drivers.FirmwareComponent, error) {
	var components []drivers.FirmwareComponent
	for _, name := range slices.Sorted(maps.Keys(m.versions)) {
		components = append(components, drivers.FirmwareComponent{Component: name, Version: m.versions[name]})
	}
	return components, m.read("firmware")
}

func (m *fakeMachine) FirmwareTransport(context.Context) (drivers.FirmwareTransport, error) {
	if m.takesOnlyUploads {
		return drivers.FirmwareByPush, nil
	}
	return drivers.FirmwareByURL, m.read("transport")
}

// UpdateFirmware takes an image with no component for the BIOS's.
func (m *fakeMachine) UpdateFirmware(_ context.Context, component, url string) (drivers.Receipt, error) {
	m.image = url
	return m.change("update "+cmp.Or(component, "unnamed"), func() {
		if !m.flashesSameVersion {
			m.versions[cmp.Or(component, drivers.FirmwareBIOS)] = "2"
		}
		m.awayUntil = m.now.Add(m.restartsFor)
	})
}

func (m *fakeMachine) PushFirmware(
	ctx context.Context, component, fileName string, image *io.SectionReader,
) (drivers.Receipt, error) {
	content, err := io.ReadAll(image)
	if err != nil {
		return drivers.Receipt{}, err
	}
	return m.UpdateFirmware(ctx, component, fileName+": "+string(content))
}

// RAID

func (m *fakeMachine) Controllers(context.Context) ([]drivers.Controller, error) {
	shown := m.controller
	shown.Drives, shown.Volumes = slices.Clone(shown.Drives), slices.Clone(shown.Volumes)
	return []drivers.Controller{shown}, m.read("controllers")
}

func (m *fakeMachine) CreateVolume(_ context.Context, want drivers.NewVolume) (drivers.Receipt, error) {
	return m.change("create "+want.Name, func() {
		volume := drivers.Volume{ID: want.Name, Name: want.Name, Level: want.Level, Bytes: want.Bytes}
		volume.Drives = want.Drives
		if m.makesOtherRAIDLevel {
			volume.Name, volume.Level = "surprise", "0"
		}
		m.controller.Volumes = append(m.controller.Volumes, volume)
	})
}

func (m *fakeMachine) DeleteVolume(_ context.Context, _, id string) (drivers.Receipt, error) {
	return m.change("delete "+id, func() {
		m.controller.Volumes = slices.DeleteFunc(m.controller.Volumes, func(v drivers.Volume) bool {
			return v.ID == id
		})
	})
}

func (m *fakeMachine) RAIDReady(context.Context) (bool, error) {
	return m.power == drivers.PowerOn, m.read("raid readiness")
}

func (m *fakeMachine) ClearForeign(_ context.Context, controller string) (drivers.Receipt, error) {
	return m.change("clear foreign "+controller, func() {})
}

func (m *fakeMachine) ConvertDrives(_ context.Context, _ string, drives []string) (drivers.Receipt, error) {
	return m.change("convert "+strings.Join(drives, " "), func() {
		for i, drive := range m.controller.Drives {
			m.controller.Drives[i].PassThrough = drive.PassThrough && !slices.Contains(drives, drive.ID)
		}
	})
}

func (m *fakeMachine) SetRAIDMode(_ context.Context, controller string) (drivers.Receipt, error) {
	return m.change("raid mode "+controller, func() { m.controller.HBAMode = false })
}

// The BMC itself

func (m *fakeMachine) BMCClock(context.Context) (time.Time, error) {
	return m.now.Add(m.clockError), m.read("clock")
}

func (m *fakeMachine) SetBMCClock(_ context.Context, to time.Time, offset string) error {
	return m.write(strings.TrimSpace("set clock "+offset), func() { m.clockError = to.Sub(m.now) })
}

// RestartBMC goes on answering for ten seconds, and is then away for three minutes.
func (m *fakeMachine) RestartBMC(context.Context) error {
	return m.write("restart bmc", func() {
		m.after(10*time.Second, func() { m.awayUntil = m.now.Add(3 * time.Minute) })
	})
}

func (m *fakeMachine) BMCReady(context.Context) error { return m.read("bmc readiness") }

func (m *fakeMachine) ClearJobs(context.Context) error {
	return m.write("clear jobs", func() { m.staged = nil })
}

func (m *fakeMachine) SendRawText(_ context.Context, text string) error {
	return m.write("raw "+text, func() {})
}

func (m *fakeMachine) ResetBMC(_ context.Context, warm bool) error {
	return m.write(fmt.Sprint("reset bmc warm=", warm), func() {})
}

// Indicators and events

func (m *fakeMachine) Indicators(context.Context, string) ([]drivers.Indicator, error) {
	return []drivers.Indicator{
		{Component: "system", ID: "led", State: m.light, States: []drivers.IndicatorState{drivers.IndicatorOn}},
		{Component: "disk", ID: "fault"},
	}, m.read("indicators")
}

func (m *fakeMachine) Indicator(_ context.Context, component, id string) (drivers.Indicator, error) {
	if component != "system" || id != "led" {
		return drivers.Indicator{}, drivers.ErrNotFound
	}
	return drivers.Indicator{State: m.light}, nil
}

func (m *fakeMachine) SetIndicator(_ context.Context, component, id string, state drivers.IndicatorState) error {
	return m.write(fmt.Sprintf("light %s@%s %s", id, component, state), func() { m.light = state })
}

func (m *fakeMachine) Subscribe(_ context.Context, want drivers.NewSubscription) (drivers.Subscription, error) {
	made := drivers.Subscription{ID: "new", Destination: want.Destination}
	return made, m.write("subscribe "+want.Destination, func() { m.subscribed = append(m.subscribed, made) })
}

func (m *fakeMachine) Subscription(_ context.Context, id string) (drivers.Subscription, error) {
	return drivers.Subscription{ID: id}, m.read("subscription")
}

func (m *fakeMachine) Unsubscribe(_ context.Context, id string) error {
	return m.write("unsubscribe "+id, func() { m.subscribed = nil })
}

func (m *fakeMachine) Subscriptions(context.Context) (map[string]any, error) {
	return map[string]any{"count": len(m.subscribed)}, m.read("subscriptions")
}
