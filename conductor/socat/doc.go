// Package socat is Ironic's console interface ipmitool-socat: a node's serial console on a raw TCP port.
//
// The ports have no authentication, so only a conductor that was given an address opens any. One such conductor of the
// node's group holds each port for as long as its registration lasts, and then another takes it over. A client is one
// more viewer of the session that package console keeps, so it evicts neither the recording nor a person.
package socat
