// Package importing turns a node of another Ironic into one of ours, and stores it inside intake's transaction.
//
// An import can be repeated. It never overwrites a change made here, never starts a plan, and never leaves a node
// looking free while its machine is in use at the source.
//
// Terms: the source is the other Ironic. "Theirs" is the node as the source shows it, and "ours" the copy here.
// A node's parts are its ports, port groups, volume records and allocation. A fingerprint is a hash of a node with
// its parts; the one stored by the last import tells which side has changed since. A note tells the operator what
// differs from the source.
package importing
