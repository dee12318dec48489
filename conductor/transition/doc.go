// Package transition changes a node's stored state. Intake and the plan runner share it.
//
// A function that takes a transaction needs the node locked in it, and saves a reason with each change. A provision
// state changes only by a move of package lifecycle.
//
// Terms:
//   - A move is one change of provision state. A verb is a move that a client asks for.
//   - An interrupt is an abort or undeploy of a plan under way.
//   - A plan is abandoned when it fails or is interrupted: it gives up its boot and its cleaning slot.
//   - Duplicate nodes are two nodes for one physical machine. One that has it in use holds it, and outranks the other.
//   - A former machine is one that a node pointed at before its BMC address changed.
package transition
