package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Boot targets and override settings, named as in Redfish.
const (
	targetNone  = "None"
	targetPXE   = "Pxe"
	targetCD    = "Cd"
	targetUsbCD = "UsbCd"
	targetUSB   = "Usb"
	targetDisk  = "Hdd"
	targetSetup = "BiosSetup"
	targetHTTP  = "UefiHttp"

	targetDellCD = "VCD-DVD" // only by a configuration import

	overrideDisabled   = "Disabled"
	overrideOnce       = "Once"
	overrideContinuous = "Continuous"
)

type bootOverride struct {
	target  string
	enabled string
	mode    BootMode
	httpURI string

	importedCD bool // Dell's first boot device is the virtual CD, which goes before the target
}

// firmware is one machine's attempt to find something to run after a power-on.
type firmware struct {
	machine  *Machine
	override bootOverride
	dhcp     DHCP
	web      *downloader
}

// payload is what a boot device yielded.
type payload struct {
	BootState
	apiCA       []byte // a certificate for the agent that came on the ISO
	networkData []byte
}

// runFirmware tries the override's device and then the boot order, and runs the first thing that loads.
func (m *Machine) runFirmware(ctx context.Context, override bootOverride) {
	pause(ctx, m.rack.config.BootTime)
	if m.has(LateOverride) {
		m.during(ctx, func() { override = m.takeOverride() })
	}
	if !m.selfTest(ctx, override.mode) || override.target == targetSetup {
		return
	}
	f := firmware{m, override, *m.rack.dhcp.Load(), m.newDownloader(factoryTLS())}
	var failures []string
	order := bootOrder(override.target)
	if override.importedCD {
		order = slices.Insert(order, 0, targetDellCD)
	}
	for _, target := range order {
		m.during(ctx, func() { m.serial.printf("Booting from %s\r\n", target) })
		loaded, err := f.load(ctx, target)
		f.web.close()
		if err != nil {
			failures = append(failures, target+": "+err.Error())
			m.during(ctx, func() {
				m.boot.BootError = strings.Join(failures, "; ")
				m.serial.printf("Boot failed: %v\r\n", err)
			})
			continue
		}
		loaded.BootError = strings.Join(failures, "; ")
		parameters := kernelParameters(loaded.KernelLine)
		isAgent := loaded.Running == RunningAgent
		if faults := m.currentFaults(); faults.KernelPanics || isAgent && faults.AgentNeverStarts {
			loaded.Running, isAgent = RunningNothing, false
		}
		m.during(ctx, func() {
			m.boot = loaded.BootState
			m.printKernel(m.boot)
			if loaded.Running != RunningNothing {
				m.progress = progressTimes{changed: time.Now(), osStarted: time.Now()}
			}
			if loaded.Running != RunningDisk {
				m.networkData = string(loaded.networkData)
			}
		})
		if isAgent {
			m.runAgent(ctx, parameters, loaded.apiCA)
		}
		return
	}
	m.during(ctx, func() { m.serial.printf("No boot device available.\r\n") })
}

func bootOrder(first string) []string {
	switch first {
	case targetNone, targetDisk:
		return []string{targetDisk, targetPXE}
	case targetPXE:
		return []string{targetPXE, targetDisk}
	default:
		return []string{first, targetDisk, targetPXE}
	}
}

func (f firmware) load(ctx context.Context, target string) (payload, error) {
	switch target {
	case targetDisk:
		return f.loadDisk()
	case targetCD, targetUsbCD:
		if (target == targetUsbCD) != f.machine.has(OnlyUsbCdBoots) || f.machine.has(IDRAC8, IDRAC9Before6, IDRAC10) {
			return payload{}, errors.New("the virtual CD is not this device")
		}
		return f.loadVirtualMedia(ctx, opticalSlot)
	case targetDellCD:
		return f.loadVirtualMedia(ctx, opticalSlot)
	case targetUSB:
		return f.loadVirtualMedia(ctx, usbSlot)
	case targetHTTP:
		return f.loadHTTP(ctx)
	default:
		return f.loadPXE(ctx)
	}
}

func (f firmware) loadDisk() (payload, error) {
	disk := f.machine.Snapshot().Installed
	if disk.ImageSHA256 == "" {
		return payload{}, errors.New("no disk holds an operating system")
	}
	if disk.Partitions.RootUUID != "" && !disk.Bootloader {
		return payload{}, errors.New("the partition image has no boot loader")
	}
	return payload{BootState: BootState{Running: RunningDisk}}, nil
}

func (f firmware) loadVirtualMedia(ctx context.Context, kind slotKind) (payload, error) {
	m := f.machine
	m.mu.Lock()
	image, unread := m.mounted(kind), m.faults.MediaNeverRead
	m.mu.Unlock()
	if image == "" || unread {
		return payload{}, errors.New("no medium")
	}
	return f.loadISO(ctx, image)
}

// loadKernel reads the files that a boot menu names, through a function that returns their sums.
func loadKernel(entry menuEntry, sum func(name string) (string, error)) (payload, error) {
	loaded := payload{BootState: BootState{Running: RunningRamdisk, KernelLine: entry.line}}
	if entry.initrd == "" {
		return payload{}, errors.New("the menu names no initrd")
	}
	var err error
	if loaded.KernelSHA256, err = sum(entry.kernel); err != nil {
		return payload{}, fmt.Errorf("load the kernel: %w", err)
	}
	if loaded.RamdiskSHA256, err = sum(entry.initrd); err != nil {
		return payload{}, fmt.Errorf("load the initrd: %w", err)
	}
	if parameters := kernelParameters(entry.line); parameters["ipa-api-url"] != "" ||
		parameters[callbackParameter] != "" {
		loaded.Running = RunningAgent
	}
	return loaded, nil
}

// kernelParameters reads a kernel line as the agent does: no quoting, and the last value wins.
func kernelParameters(line string) map[string]string {
	parameters := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		if key, value, found := strings.Cut(word, "="); found {
			parameters[key] = value
		}
	}
	return parameters
}
