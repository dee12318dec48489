package transition

import (
	"strings"

	"unironic/db/model"
)

// PowerFaultPrefix begins the last_error of a power failure.
const PowerFaultPrefix = "The power state could not be read"

// DropPowerFault takes a power failure off a node, and leaves its maintenance to the caller.
func DropPowerFault(node *model.Node) {
	if node.Fault != model.PowerFailure {
		return
	}
	node.Fault = model.NoFault
	if strings.HasPrefix(node.LastError, PowerFaultPrefix) {
		node.LastError = ""
	}
}
