// Package openfiles keeps a process within its limit on open files, and tells its own shortages from a peer's faults.
//
// A Gate shares sockets among outgoing requests, and a Listener bounds incoming connections. With either, a peer that
// stays silent gives way to one that has something to say.
package openfiles
