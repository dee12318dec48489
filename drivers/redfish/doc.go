// Package redfish drives a machine's power, boot, virtual media, BIOS, firmware and RAID through its BMC.
//
// It follows the links that a BMC gives, reacts to its answers before looking at its vendor, and
// reads back what it writes. Credentials go only to the configured host, and no error repeats a
// password, a token or an image's URL.
package redfish
