package sim

import (
	"fmt"
	"time"
)

// SSHConsole names the vendor whose SSH console a BMC has. The BMC then says that it is that vendor's.
type SSHConsole string

// The SSH consoles.
const (
	DellSSH    SSHConsole = "dell"
	HPESSH     SSHConsole = "hpe"
	LenovoSSH  SSHConsole = "lenovo"
	OpenBMCSSH SSHConsole = "openbmc"
)

// SSHConsoles lists them.
func SSHConsoles() []SSHConsole { return []SSHConsole{DellSSH, HPESSH, LenovoSSH, OpenBMCSSH} }

// sshVendor is one vendor's habits and words.
type sshVendor struct {
	identity identity
	// asksForPassword means keyboard-interactive login, and takesPassword the plain method.
	asksForPassword, takesPassword bool
	lockAfter                      int // failed logins in a row; 0 for never
	lockTime                       time.Duration
	maxSessions, maxConsoles       int

	// prompt is empty for a server that leads straight to the console.
	greeting, prompt, unknown string
	// open are the commands that open the console, and evict the one that takes it from others.
	open                  []string
	evict                 string
	banner, inUse, escape string
}

var sshVendors = map[SSHConsole]*sshVendor{
	DellSSH: {
		identity:        identity{dell, "PowerEdge R750", "15G Monolithic", "6.10.30.00"},
		asksForPassword: true, maxSessions: 4, maxConsoles: 4,
		prompt: "racadm>>", unknown: "ERROR: Invalid subcommand specified.\r\n",
		open:   []string{"connect com2", "console com2"},
		banner: "\x1b[0m\x1b[2J\x1b[HConnected to Serial Device 2. To end type: ^\\\r\n", escape: "\x1c",
	},
	HPESSH: {
		identity:      identity{"HPE", "ProLiant DL385 Gen10 Plus v2", "iLO 5", "2.72.0"},
		takesPassword: true, maxSessions: 9, maxConsoles: 1,
		greeting: "User logged-in to a simulated iLO\r\nServer Name: simulated\r\n\r\n",
		prompt:   "</>hpiLO-> ",
		unknown:  "status=2\r\nstatus_tag=COMMAND PROCESSING FAILED\r\nerror_tag=COMMAND NOT RECOGNIZED\r\n\r\n",
		open:     []string{"vsp", "start /system1/oemhp_vsp1"}, evict: "stop /system1/oemhp_vsp1",
		banner: "\r\nVirtual Serial Port Active: COM2\r\n\r\nStarting virtual serial port.\r\n" +
			"Press 'ESC (' to return to the CLI Session.\r\n\r\n",
		inUse: "\r\nVirtual Serial Port is currently in use by another session.\r\n\r\n", escape: "\x1b(",
	},
	LenovoSSH: {
		identity:        identity{"Lenovo", "ThinkSystem SR670 V2", "Lenovo XClarity Controller", "4.80.0"},
		asksForPassword: true, takesPassword: true, lockAfter: 5, lockTime: time.Hour, maxSessions: 2, maxConsoles: 1,
		greeting: "\r\n", prompt: "system> ", unknown: "Error: Command not recognized\r\n",
		open: []string{"console 1"}, evict: "console kill 1",
		inUse: "A console session is already active.\r\n", escape: "\x1b(", // A real XCC's words are not known.
	},
	OpenBMCSSH: {
		identity:      identity{"Simulated", "Simulated server", "OpenBmc", "1.0.0"},
		takesPassword: true, lockAfter: 4, lockTime: 10 * time.Minute, maxSessions: 15, maxConsoles: 15,
		escape: "\r~.",
	},
}

func (c SSHConsole) check(quirks []Quirk) error {
	vendor := sshVendors[c]
	switch is, fixed := identityOf(quirks...); {
	case c == "":
	case vendor == nil:
		return fmt.Errorf("unknown SSH console %q; there are %v", c, SSHConsoles())
	case fixed && is.vendor != vendor.identity.vendor:
		return fmt.Errorf("the quirks make the BMC's vendor %s, so it cannot have the SSH console %s", is.vendor, c)
	}
	return nil
}

// identity follows from the quirks, or else from the SSH console.
func (m *Machine) identity() identity {
	is, fixed := identityOf(m.quirks...)
	if !fixed && m.ssh != nil {
		return m.ssh.vendor.identity
	}
	return is
}
