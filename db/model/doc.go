// Package model holds the plain types that the database stores. It does no I/O.
//
// JSON tags and string constants here are stored data: add to them, never rename them. The tags of a node
// and its parts are hashed into the fingerprint of an import.
//
// Terms:
//   - A plan is work in progress: steps and a cursor. A step is the unit that a conductor commits.
//   - A requested step is what Ironic calls a clean, deploy or service step. It becomes one or more steps.
//   - A BMC change is one that spans steps, such as a firmware update. A task is the BMC's own record of it.
//   - A BMC request is a question or order that a client waits for, such as reading the boot device.
//   - A reason says why a node changed. A refusal says why a request was not accepted.
package model
