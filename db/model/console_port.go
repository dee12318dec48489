package model

import (
	"net"
	"strconv"
)

// SocatInterface is the console interface that serves a node's console on a TCP port.
const SocatInterface = "ipmitool-socat"

// ConsolePortState is stored.
type ConsolePortState string

const (
	// ConsolePortOpening waits for a conductor to listen.
	ConsolePortOpening ConsolePortState = "opening"
	ConsolePortOpen    ConsolePortState = "open"
	// ConsolePortSuspended keeps its number, and is closed from an undeploy to the end of the next deploy.
	ConsolePortSuspended ConsolePortState = "suspended"
	// ConsolePortClosing is disabled, and its conductor may still be listening.
	ConsolePortClosing ConsolePortState = "closing"
)

// ConsolePort is the TCP port of a node's console. The zero value stands for none.
type ConsolePort struct {
	NodeID     int64
	State      ConsolePortState
	Generation int64
	// Host and Port are set once it has been open.
	Host string
	Port int
	// Held means that a live conductor has it.
	Held bool
}

// Listens reports whether the port is open, or is about to be.
func (p ConsolePort) Listens() bool {
	return p.State == ConsolePortOpening || p.State == ConsolePortOpen
}

// URL is as Ironic gives it.
func (p ConsolePort) URL() string { return "tcp://" + net.JoinHostPort(p.Host, strconv.Itoa(p.Port)) }

// UsesSocat reports whether the node's console interface is SocatInterface.
func (n *Node) UsesSocat() bool { return n.Interface("console") == SocatInterface }
