package plan

import (
	"fmt"

	"unironic/db/model"
)

const (
	// ImportedCode is the reason for the state that an import gave a node.
	ImportedCode = "imported"
	// ImportStaleCode is the reason for maintenance when the old Ironic has put the machine to use since the import.
	ImportStaleCode = "import_stale"
	// PasswordAwaitedCode is the warning that a node came without its password. Setting that records no event.
	PasswordAwaitedCode = "password_awaited"
	// AwaitedKey is a key of driver_info. Its value names the key whose secret Ironic did not give out.
	AwaitedKey = "unironic_awaits"
)

// PasswordKey names the driver_info key with the password of a node's BMC, or is "" if it uses none.
func PasswordKey(node *model.Node) string {
	for _, kind := range KindsPowerFirst {
		if protocol := ProtocolOf(node, kind); protocol != nil {
			return protocol.PasswordKey()
		}
	}
	return ""
}

// AwaitedPassword is an error for an imported node that still lacks its BMC's password. Logins
// without one could lock the account, which the old Ironic may still be using.
func AwaitedPassword(node *model.Node) error {
	key := model.Text(node.DriverInfo, AwaitedKey)
	if _, given := node.DriverInfo[key]; key == "" || given || key != PasswordKey(node) {
		return nil
	}
	return fmt.Errorf("the node was imported without its BMC's password. Run unironic import with --passwords, or: "+
		"baremetal node set %s --driver-info %s=PASSWORD", node.Label(), key)
}

// CheckDriverInfo says what, other than an awaited password, keeps a node from reaching its BMC.
func CheckDriverInfo(node *model.Node) error {
	_, err := configuredIdentity(node, "power")
	return err
}
