package drivers

import (
	"context"
	"fmt"
	"net"
	"strconv"
)

// ConsoleKind is IPMI's Serial over LAN (SOL), or one vendor's SSH console.
type ConsoleKind string

const (
	ConsoleSOL     ConsoleKind = "ipmi"
	ConsoleDell    ConsoleKind = "dell"
	ConsoleHPE     ConsoleKind = "hpe"
	ConsoleLenovo  ConsoleKind = "lenovo"
	ConsoleOpenBMC ConsoleKind = "openbmc"
)

var consoleTitles = map[ConsoleKind]string{
	ConsoleSOL: "IPMI Serial-over-LAN", ConsoleDell: "Dell's SSH console", ConsoleHPE: "HPE's SSH console",
	ConsoleLenovo: "Lenovo's SSH console", ConsoleOpenBMC: "OpenBMC's SSH console",
}

// Title is the kind's name in a sentence.
func (k ConsoleKind) Title() string { return consoleTitles[k] }

// UsualPort is where a BMC serves the console unless it is told otherwise.
func (k ConsoleKind) UsualPort() int {
	switch k {
	case ConsoleSOL:
		return 623
	case ConsoleOpenBMC:
		return 2200
	default:
		return 22
	}
}

// ConsoleRoute is the way to a machine's serial console.
type ConsoleRoute struct {
	Kind ConsoleKind
	// Host always comes from driver_info, never from a BMC's answer.
	Host string
	Port int
	// Doubt, if not empty, says why that port of Host may not be the BMC's, and what settles it. Until then the console
	// is not opened. It is about the address in use, not about the BMC.
	Doubt string
}

func (r ConsoleRoute) Address() string { return net.JoinHostPort(r.Host, strconv.Itoa(r.Port)) }

func (r ConsoleRoute) String() string { return fmt.Sprintf("%s on port %d", r.Kind.Title(), r.Port) }

// HostKeyPins remembers the SSH host key of each BMC. An address is a host and a port. A key is one line of ASCII,
// such as "ssh-ed25519 SHA256:…", and no secret. After an error of either method, no password is sent.
type HostKeyPins interface {
	// Pinned returns "" for an address that has no pin.
	Pinned(ctx context.Context, address string) (string, error)
	// Pin stores key if the address's pin is still previous, which is "" at first use. It returns the pin that holds
	// afterwards, so of two that race, one wins.
	Pin(ctx context.Context, address, previous, key string) (string, error)
}
