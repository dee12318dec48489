// Package redfish drives a machine's power, boot, virtual media, BIOS, firmware and RAID through its BMC.
//
// It follows the links that a BMC gives, reacts to its answers before looking at its vendor, and reads back what it
// writes. Credentials go only to the configured host, and no error repeats a password, a token or an image's URL.
//
// From Redfish: a system is one machine, and a manager is its BMC. A settings object holds a resource's pending
// changes, which mostly apply at the next boot. A task is work that the BMC does in the background; Dell also has jobs.
// The boot override names the device to boot from, once or every time.
//
// Our own terms: an operation is one call of a Machine's method, which may send many requests. Operations on one system
// take turns, so only one runs at a time. A service is one BMC with one login, and its systems share a session. A slot
// is a virtual drive. A refusal is an answer with an error status.
package redfish
