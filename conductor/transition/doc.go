// Package transition changes a node's stored state. Intake and the plan runner share it.
//
// Every function takes a node that its caller has locked in a transaction, and saves a reason with each change.
// A provision state changes only by a move of package lifecycle.
package transition
