// Package sim simulates a rack of servers: their BMCs, their firmware, and the
// ironic-python-agent that runs on them.
//
// A simulated machine learns only what a real one would: what its BMC is told, and what it reads from the media and
// servers that it is pointed at. The package shares no code with the clients that it tests, so that a mistake in one of
// them is not mirrored here.
//
// A quirk is a habit of some real BMC, and a machine has it for life. A fault is something broken, which a test sets
// and heals. The origin is the rack's web server for images. An interceptor is a test's hook around each request to a
// BMC or an agent. A staged change takes effect in the next POST, the self-test after power-on.
package sim
