// Package intake decides whether a client's request may go ahead, and stores it. It runs in the API's process,
// knows nothing of HTTP or API versions, and never talks to a machine.
//
// A request is checked and stored in one transaction, under its node's lock, so a refusal leaves nothing behind.
// The caller's rules are judged again under that lock.
// Checks come in Ironic's order, because clients see only the first refusal. No transaction leaves this package,
// and only a rollout brings its own.
//
// Terms: the caller is who sent the request. A node is busy while an operation that a client asked for excludes
// others; Ironic calls that its reservation. A patch applies a client's changes to an item once that is locked.
// A part is a resource that belongs to a node, such as a port. A BMC request is a question or an order that a
// conductor takes to the BMC while the client waits.
package intake
