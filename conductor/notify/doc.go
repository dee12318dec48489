// Package notify tells a webhook when a node comes to need attention or stops needing it, and when a rollout pauses or
// ends. It runs in any role, since the problem may be that no conductor runs.
//
// All that it knows is in PostgreSQL, and no process leads: each look and each attempt is claimed for a short time. So
// any number of processes may run it, any may be killed, and a message arrives at least once and before the next.
//
// Terms:
//   - A look compares the attention list with what was last told of each node.
//   - A notice is one thing to tell. It waits in the outbox.
//   - A message is the notices that one request carries. It is stored once, so every attempt has the same id and body.
package notify
