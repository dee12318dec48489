package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Machine is one simulated server with its BMC. Its methods are safe for concurrent use.
type Machine struct {
	bmcPlace
	rack      *Rack
	name      string
	uuid      string
	quirks    []Quirk
	memoryGiB int
	nics      []NIC
	drives    []Disk
	ipmi      *ipmiBMC // nil unless asked for
	ssh       *sshBMC  // likewise
	serial    serialPort

	plainDisks  int // how many of disks, from the first, are no RAID devices
	reportedBMC string

	mu          sync.Mutex
	interceptor func(Call) Verdict
	faults      Faults
	faultsSet   chan struct{} // closed and replaced when the faults change
	agentConfig AgentConfig
	counts      Counts
	steps       []string
	sensors     []Sensor // nil for the default ones

	// The BMC.
	releasePort   func() // stops the listener, or whatever holds its port in its place
	password      string
	sessions      map[string]*session // by id
	revision      int                 // raised by each change that an ETag covers
	busyUntil     time.Time
	slots         []*slot
	override      bootOverride
	health        Health
	partsHealth   Health
	log           []LogEntry
	indicator     string
	tasks         []*task
	subscriptions []Subscription
	lateOverride  lateOverride
	restart       restartState
	clock         bmcClock
	updates       []Update
	dell          dellState

	// What outlasts a boot.
	bios            biosState
	secureBoot      secureBootState
	modeAtPOST      BootMode
	flashed         map[Component]string // the versions that differ from the factory's
	stagedFirmware  map[Component]string
	volumes         []Volume
	arrays          []SoftwareRAID
	networkData     string
	nodeConfigDrive any
	stepNode        object
	lookupConfig    object
	stepPorts       []any

	// The host.
	endBoot      context.CancelFunc // nil while the power is off
	poweredOnAt  time.Time
	poweredOffAt time.Time
	progress     progressTimes
	shuttingDown bool
	pendingReset string
	boot         BootState
	agentPort    int
	pastPOST     bool
	disks        []Disk
	contents     []DiskContents // parallel to disks
}

// bmcPlace is where a BMC answers.
type bmcPlace struct {
	host string
	port int
	// ordinal makes the machine's addresses and serial numbers. It is the port, unless that is shared.
	ordinal int
}

// startMachine gives the BMC a port of its own.
func startMachine(rack *Rack, config MachineConfig, port int) (*Machine, error) {
	listener, err := rack.listen(port)
	if err != nil {
		return nil, err
	}
	m, err := newMachine(rack, config, bmcPlace{rack.config.AdvertisedHost, portOf(listener), portOf(listener)}, port)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serveBMC(listener)
	return m, nil
}

func newMachine(rack *Rack, config MachineConfig, place bmcPlace, ipmiPort int) (_ *Machine, err error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	m := &Machine{
		bmcPlace:  place,
		rack:      rack,
		name:      config.Name,
		quirks:    slices.Clone(config.Quirks),
		drives:    slices.Clone(config.Drives),
		faultsSet: make(chan struct{}),
		password:  rack.config.Password,
		sessions:  map[string]*session{},
		override:  bootOverride{target: targetNone, enabled: overrideDisabled, mode: config.BootMode},
		boot:      BootState{Running: RunningNothing},

		plainDisks:     len(config.Disks),
		memoryGiB:      config.MemoryGiB,
		reportedBMC:    cmp.Or(config.ReportedBMCAddress, rack.config.AdvertisedHost),
		health:         HealthOK,
		indicator:      indicatorOff,
		modeAtPOST:     config.BootMode,
		progress:       progressTimes{changed: time.Now(), osStarted: time.Now()},
		clock:          bmcClock{zone: time.UTC},
		flashed:        map[Component]string{},
		stagedFirmware: map[Component]string{},
	}
	if config.SSHConsole != "" {
		var sshListener net.Listener
		if m.ssh, sshListener, err = listenSSH(m, config.SSHConsole); err != nil {
			return nil, fmt.Errorf("start SSH: %w", err)
		}
		defer m.ssh.serve(sshListener)
	}
	m.uuid = cmp.Or(config.UUID, uuid.NewSHA1(uuid.NameSpaceURL, []byte(m.Address())).String())
	if m.has(OverrideAlwaysContinuous) {
		m.override.target, m.override.enabled = targetDisk, overrideContinuous
	}
	if config.SecureBoot {
		m.secureBoot = secureBootState{enabled: true, settled: true, active: true}
	}
	m.dell = m.newDellState()
	m.slots, m.nics = m.newSlots(), m.newNICs(config.NICs)
	for _, disk := range config.Disks {
		m.attachDisk(disk)
	}
	m.SetAgent(config.Agent)
	if config.IPMI {
		if m.ipmi, err = startIPMI(m, ipmiPort); err != nil {
			return nil, fmt.Errorf("start IPMI: %w", err)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if config.PoweredOn {
		m.powerOn()
	}
	return m, nil
}

// Name returns the machine's name.
func (m *Machine) Name() string { return m.name }

// MAC returns the address of the NIC that boots. It follows from the BMC's port, so
// two racks on one host never clash, and a rack with fixed ports keeps its addresses.
func (m *Machine) MAC() string { return m.macOf(0) }

// UUID returns the machine's SMBIOS UUID.
func (m *Machine) UUID() string { return m.uuid }

// Serial returns the machine's serial number.
func (m *Machine) Serial() string { return fmt.Sprintf("SIM%05d", m.ordinal) }

// Address returns the URL of the machine's BMC, without a path.
func (m *Machine) Address() string { return urlOf(m.rack.config.TLS, m.host, m.port) }

// DriverInfo returns the driver_info that enrols the machine as a redfish node.
func (m *Machine) DriverInfo() map[string]any {
	m.mu.Lock()
	defer m.mu.Unlock()
	info := map[string]any{
		"redfish_address":   m.Address(),
		"redfish_system_id": systemPath,
		"redfish_username":  m.rack.config.Username,
		"redfish_password":  m.password,
	}
	if m.rack.config.TLS {
		info["redfish_verify_ca"] = false
	}
	return info
}

// SetAgent changes the agent. A running one keeps its scheme and takes the rest at once,
// so a new ManagerVersion makes its next step end in a version mismatch.
func (m *Machine) SetAgent(config AgentConfig) {
	m.mu.Lock()
	defer m.mu.Unlock()
	config.Steps = slices.Clone(config.Steps)
	m.agentConfig = config
}

func (m *Machine) currentAgentConfig() AgentConfig {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.agentConfig
}

// after makes a change, with m.mu held, once some time has passed.
func (m *Machine) after(d time.Duration, change func()) {
	m.rack.spawn(func() {
		pause(m.rack.ctx, d)
		m.during(m.rack.ctx, change)
	})
}

// during makes a change, with m.mu held, unless the power has been cut since that boot began.
func (m *Machine) during(boot context.Context, change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if boot.Err() == nil {
		change()
	}
}
