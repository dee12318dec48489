//go:build e2e

// Package e2e has the built binary boot and deploy QEMU machines, with real
// firmware, loaders, kernel and ironic-python-agent. Run it with make e2e.
//
// Everything runs in a network namespace with no way out, so DHCP reaches no
// real network, and the agent sees no disk but its guest's.
package e2e
