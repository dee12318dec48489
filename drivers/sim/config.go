package sim

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/google/uuid"
)

// Config describes a rack. The zero value is an empty rack on loopback with no delays.
type Config struct {
	// Machines is how many machines Start makes, each with Quirks, Agent, IPMI, SSHConsole and NICs.
	Machines int
	Quirks   []Quirk
	Agent    AgentConfig
	IPMI     bool
	NICs     []NIC

	SSHConsole SSHConsole

	Host           string // where everything listens; default 127.0.0.1
	AdvertisedHost string // the host in the URLs that the rack hands out; default Host
	FirstPort      int    // the first BMC's port, the others follow; default free ports
	OriginPort     int    // the image origin's port; default a free one

	// SharedPort has all BMCs answer on FirstPort, each at a loopback address of its own, so that a rack can have more
	// machines than there are ports or open files. It needs Linux, where all of 127.0.0.0/8 is local.
	SharedPort bool

	Username string         // default "admin"
	Password string         // default "password"
	TLS      bool           // BMCs serve HTTPS with Rack.Certificate
	RootCAs  *x509.CertPool // what agents trust; default the system's roots

	Latency        time.Duration // added to each BMC call
	BootTime       time.Duration // how long POST takes; what is staged takes effect at its end
	ShutdownTime   time.Duration // how long a graceful shutdown takes
	StepTime       time.Duration // added to each of the agent's background commands
	TaskTime       time.Duration // how long a BMC's task runs before it takes effect
	Heartbeat      time.Duration // between heartbeats; default 1 s
	RetryPause     time.Duration // after a failed lookup, heartbeat or download; default 200 ms
	Lag            time.Duration // the delay of quirks that lag, and of a BMC's restart; default 200 ms
	SessionTimeout time.Duration // a BMC forgets a session idle for this long; default 30 min
}

// MachineConfig describes one machine. It takes addresses, credentials and timing
// from its rack, but not the rack's Quirks, Agent, IPMI, SSHConsole or NICs.
type MachineConfig struct {
	Name      string // default sim-01, sim-02 and so on
	Quirks    []Quirk
	Agent     AgentConfig
	IPMI      bool     // the BMC also speaks IPMI, on UDP
	BootMode  BootMode // default UEFI
	Disks     []Disk   // default one empty 480 GiB disk, /dev/sda
	Drives    []Disk   // behind the RAID controller, seen by the host only as volumes; default four of 960 GiB
	NICs      []NIC    // beside the one that boots
	MemoryGiB int      // default 256
	PoweredOn bool

	// SSHConsole, if not empty, gives the BMC an SSH server on a free port.
	SSHConsole SSHConsole

	// SecureBoot has secure boot enabled from the start. It needs UEFI.
	SecureBoot bool

	// UUID is the system's, for machines that are to share a placeholder; default one of its own.
	UUID string

	// ReportedBMCAddress is the BMC's IP address in the agent's inventory; default the rack's advertised host.
	// With any other text, such as "none", the inventory has no address.
	ReportedBMCAddress string
}

// BootMode is a firmware mode, spelled as in Redfish.
type BootMode string

// The firmware modes.
const (
	UEFI   BootMode = "UEFI"
	Legacy BootMode = "Legacy"
)

// Disk is a block device, with the properties that root device hints can name.
type Disk struct {
	Name       string // such as /dev/sda
	SizeGiB    int
	Model      string
	Vendor     string
	Serial     string
	WWN        string
	HCTL       string
	ByPath     string
	Transport  string
	Rotational bool

	// ImageSHA256 puts an operating system on the disk from the start.
	ImageSHA256 string
}

// AgentConfig describes the ramdisk that a machine runs when it boots the agent.
type AgentConfig struct {
	PlainHTTP       bool   // serve the command API without TLS
	DropForcedBeats bool   // send no heartbeat when a background command ends
	ManagerVersion  string // the hardware manager's version; default "1.2"
	Steps           []Step // in-band steps beside the stock ones, which they replace by name
}

// StepKind names the operation that a step belongs to.
type StepKind string

// The kinds of in-band step.
const (
	CleanStep   StepKind = "clean"
	DeployStep  StepKind = "deploy"
	ServiceStep StepKind = "service"
)

// Step is an in-band step that the agent offers.
type Step struct {
	Kind            StepKind
	Name            string
	Interface       string // default "deploy"
	Priority        int
	RebootRequested bool
	Abortable       bool
	Failure         string // if set, the step fails with these words
}

const highestPort = 65535

func (c Config) withDefaults() Config {
	c.Host = cmp.Or(c.Host, "127.0.0.1")
	c.AdvertisedHost = cmp.Or(c.AdvertisedHost, c.Host)
	c.Username = cmp.Or(c.Username, "admin")
	c.Password = cmp.Or(c.Password, "password")
	c.Heartbeat = cmp.Or(c.Heartbeat, time.Second)
	c.RetryPause = cmp.Or(c.RetryPause, 200*time.Millisecond)
	c.Lag = cmp.Or(c.Lag, 200*time.Millisecond)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, 30*time.Minute)
	return c
}

func (c Config) validate() error {
	switch {
	case c.Machines < 0:
		return fmt.Errorf("a rack cannot have %d machines", c.Machines)
	case c.FirstPort < 0 || c.FirstPort > 0 && !c.SharedPort && c.FirstPort+c.Machines-1 > highestPort:
		return fmt.Errorf("%d machines do not fit in the ports from %d to %d", c.Machines, c.FirstPort, highestPort)
	case net.ParseIP(c.AdvertisedHost).IsUnspecified():
		return fmt.Errorf("nobody can connect to %s: name an advertised host", c.AdvertisedHost)
	case min(c.Latency, c.BootTime, c.ShutdownTime, c.StepTime, c.TaskTime, c.Heartbeat, c.RetryPause, c.Lag,
		c.SessionTimeout) < 0:
		return errors.New("a duration cannot be negative")
	}
	return checkQuirks(c.Quirks)
}

func (c MachineConfig) withDefaults(number int) MachineConfig {
	c.Name = cmp.Or(c.Name, fmt.Sprintf("sim-%02d", number))
	c.BootMode, c.MemoryGiB = cmp.Or(c.BootMode, UEFI), cmp.Or(c.MemoryGiB, 256)
	if len(c.Disks) == 0 {
		c.Disks = []Disk{{
			Name: "/dev/sda", SizeGiB: 480, Model: "Simulated SSD", Vendor: "ATA", HCTL: "0:0:0:0",
			Serial: fmt.Sprintf("SSD%05d", number),
		}}
	}
	if len(c.Drives) == 0 {
		for i := range 4 {
			c.Drives = append(c.Drives, Disk{
				SizeGiB: 960, Model: "Simulated SAS SSD", Transport: "sas", Serial: fmt.Sprintf("D%d-%d", number, i+1),
			})
		}
	}
	return c
}

func (c MachineConfig) validate() error {
	if c.BootMode != UEFI && c.BootMode != Legacy {
		return fmt.Errorf("boot mode %q is neither %s nor %s", c.BootMode, UEFI, Legacy)
	}
	if err := c.SSHConsole.check(c.Quirks); err != nil {
		return err
	}
	if c.SecureBoot && c.BootMode != UEFI {
		return errors.New("secure boot needs UEFI")
	}
	if c.UUID != "" && uuid.Validate(c.UUID) != nil {
		return fmt.Errorf("%q is not a UUID", c.UUID)
	}
	for _, nic := range c.NICs {
		if _, err := net.ParseMAC(nic.MAC); nic.MAC != "" && err != nil {
			return fmt.Errorf("%q is not a MAC address", nic.MAC)
		}
	}
	return checkQuirks(c.Quirks)
}
