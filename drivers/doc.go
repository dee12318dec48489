// Package drivers names what a machine's controller can do, and the hardware types that combine
// those capabilities.
//
// A capability call is one attempt. It may work around a vendor's habits at once (another header,
// another payload, a new login), but it never sleeps and never waits for the machine to change.
// Waiting and retrying belong to the conductor, whose deadlines survive a restart.
package drivers
