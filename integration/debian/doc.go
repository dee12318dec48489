// Package debian installs the .deb into a bare Debian root under systemd, and follows docs/getting-started.md there.
// Run it with make test-deb.
//
// The root is a container with a network of its own. Only the download of Debian's packages uses the host's.
package debian
