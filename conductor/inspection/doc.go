// Package inspection turns what a machine reports about itself into changes to its node and ports,
// by Ironic's hooks and the operator's inspection rules.
//
// It does no I/O. A report comes from a caller who has not authenticated, so nothing about its
// shape is trusted. No port is ever deleted, and no field that only the service writes is changed.
package inspection
