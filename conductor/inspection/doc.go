// Package inspection turns what a machine reports about itself into changes to its node and ports,
// by Ironic's hooks and the operator's inspection rules.
//
// It does no I/O. A report comes from a caller who has not authenticated, so nothing about its
// shape is trusted. No port is ever deleted, and no field that only the service writes is changed.
//
// Terms:
//   - A report is a machine's inventory, with the plugin data that the agent and the hooks add to it.
//   - A hook is a built-in pass over a report, such as the one that makes ports.
//   - A rule is the operator's: conditions on the report and the node, and the actions to take if they hold.
//   - A reference is a path in braces within a rule's argument, such as {inventory[cpu][count]}.
package inspection
