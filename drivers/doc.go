// Package drivers names what a machine's BMC can do, as small interfaces. Package registry says which protocol has
// which of them.
//
// A call of a capability is one attempt. It may work around a vendor's habits at once (another header, another payload,
// a new login), but it never sleeps and never waits for the machine to change. Waiting and retrying belong to the
// conductor, whose deadlines survive a restart.
//
// Terms:
//   - A capability is one of these interfaces, with the contract in its comments.
//   - An error is retryable if the same call may succeed later. Any other is final.
//   - A task is the BMC's own record of something that it does in the background. A receipt names one.
//   - A boot override tells the machine what to boot, once or until it is changed.
//   - POST is the firmware's start-up, during which staged changes are applied.
package drivers
