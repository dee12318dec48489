// Package sim simulates a rack of servers: their BMCs, their firmware, and the
// ironic-python-agent that runs on them.
//
// A simulated machine learns only what a real one would: what its BMC is told,
// and what it reads from the media and servers that it is pointed at. The package
// shares no code with the clients that it tests, so that a mistake in one of them
// is not mirrored here.
package sim
