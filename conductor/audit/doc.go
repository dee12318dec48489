// Package audit words what was done to a machine, for its history and for its erase records. It does no I/O.
//
// It claims only what the machine, its BMC or its agent has reported, and says so where something is not known.
//
// Terms: a flow is Ironic's word for a deploy, a cleaning or a servicing, each of which has an event at its start and
// at its end.
package audit
