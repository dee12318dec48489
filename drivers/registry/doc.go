// Package registry lists the protocols and hardware types that are built. It is the only package that connects
// the conductor to a protocol: the rest asks it for a capability of package drivers.
//
// Terms, as in Ironic: a node's driver names a hardware type. A hardware type lists, for each kind of interface
// ("power", "boot"), the interfaces that a node may choose. A protocol serves some of those interfaces.
package registry
