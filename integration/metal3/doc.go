// Package metal3 runs a real baremetal-operator, on a real Kubernetes API server, against the built
// binary. Only the hardware is simulated, and everything listens on loopback.
//
// The tests need the build tag metal3; see docs/testing.md.
package metal3
