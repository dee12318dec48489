package plan

import (
	"unironic/db/model"
	"unironic/internal/boolean"
)

// bootsSecurely reports whether secure boot will be on when the machine next starts its agent or its instance. Where
// the BMC cannot say, a secure_boot capability of the instance or of the node counts.
func bootsSecurely(node *model.Node, instance bool) bool {
	switch {
	case instance && wantsSecureBoot(node):
		return true
	case node.Learned.PendingSecureBoot != "":
		on, _ := boolean.Parse(node.Learned.PendingSecureBoot)
		return on
	case node.SecureBoot != nil:
		return *node.SecureBoot
	}
	supported, _ := boolean.Parse(capabilityIn("secure_boot", node.Properties))
	return supported || wantsSecureBoot(node)
}
