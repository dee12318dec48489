package explain

import (
	"strings"

	"unironic/db/model"
)

// The first release stored no problem with a failure, so its rows are told apart by their words.

var firstReleaseSigns = []struct {
	words   string
	problem Problem
}{
	{"is the same machine", sameMachine},
	{"accepted the boot override", overrideIgnored},
	{"no suitable device", noRootDevice},
	{"root device hints", noRootDevice},
	{"checksum", checksum},
	{"the agent failed", agentFailed},
}

func problemOfFirstRelease(failure model.Reason) Problem {
	text := strings.ToLower(failure.Text)
	if Problem(failure.Code) == timeout {
		if strings.Contains(text, "the last thing seen was") {
			return agentSilent
		}
		return timeout
	}
	for _, sign := range firstReleaseSigns {
		if strings.Contains(text, sign.words) {
			return sign.problem
		}
	}
	return stepFailed
}

// pollsWereRefused reports whether a node's power failure comes from its credentials.
func pollsWereRefused(node *model.Node) bool {
	if cause := node.MaintenanceCause; cause != nil && cause.Problem != "" {
		return cause.Problem == credentials
	}
	return node.MaintenanceReason != nil && strings.Contains(*node.MaintenanceReason, "credentials refused")
}
