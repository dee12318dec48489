//go:build e2e || sushy

// Package e2e has the built binary boot and deploy QEMU machines, with real
// firmware, loaders, kernel and ironic-python-agent. make e2e puts them behind a
// BMC of ours, and make e2e-sushy behind sushy-tools and libvirt.
//
// Everything runs in a network namespace with no way out, so DHCP reaches no
// real network, and the agent sees no disk but its guest's.
package e2e
