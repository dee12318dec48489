// Package conductor leases nodes and runs their plans, BMC requests and power polls.
//
// No work lives only in a process's memory: each step is committed before the next begins, so any conductor can go on
// where another stopped. A conductor touches a machine only under the node's lease, and stops before a lease that it
// cannot renew may pass on. The database's clock decides.
//
// Terms:
//   - A lease is the sole right to work on one node. Its epoch rises with each claim, and when a request revokes it.
//   - A lease holder is one registration of a conductor. If it expires, the conductor registers as a new one.
//   - A runner does the work on one node under one lease.
//   - An attempt is one run of a step. Its outcome is committed together with the plan.
//   - A parked plan waits in the database, with no lease and no goroutine, until it is due or a request wakes it.
//   - The retry budget is how long a step's retryable errors are retried, counted from the first.
//   - The clean-up is the steps that replace the rest of a plan after a failure or an abort.
//   - An overdue plan is one that no conductor took up for an hour. It fails without touching its machine.
package conductor
