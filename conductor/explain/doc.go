// Package explain says why a node is where it is, and how to get it out. It does no I/O.
//
// Its types are answers of the API. They are built field by field, so that nothing of a plan or a boot is shown unless
// it is named here: no step's arguments, token or secret URL.
//
// Terms:
//   - A problem is a stable code for why a node needs attention. A failure has its problem from where it arose; only
//     the failures that the first release stored are told apart by their words.
//   - A way out is something that an operator can do, with its commands. It is a remedy if it mends the cause, and an
//     exit if it leaves the provision state. Its action is the same for a program: a request for each command, or move.
//   - Triage groups the fleet's nodes by their gravest problem.
package explain
