// Package steps runs one step of a plan, or one BMC request. It reaches a machine only through the capability
// interfaces of package drivers, and the database and the clock only through Store.
//
// A step looks first and acts only if needed, so it can run again after a crash at any point. It never sleeps: it
// returns a wait, and is run again.
//
// Terms:
//   - An attempt is one run of a step. It ends as done, with a wait, with steps to take its place, or with an error.
//   - Effects are what an attempt changed or learned. The conductor commits them with the plan.
//   - The retry budget is how long retryable errors are retried, counted from the first.
//   - An intent is stored before an action that must not happen twice. Its receipt is the proof that it happened.
//   - The catalog gives each step its code, its timeout and its retry budget.
//   - A BMC request is a question or an order for a BMC that a client waits for. It has no plan.
//   - A write is one request to a BMC that a single step follows until it shows.
//   - A change spans steps and perhaps a reboot: BIOS settings, RAID or firmware. A task is the BMC's record of it.
package steps
