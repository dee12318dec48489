package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/db/model"
)

// FastTrackWindow is how recently an idle agent must have been heard from to count as running.
const FastTrackWindow = 5 * time.Minute

// UsesAgentPower reports whether the machine has no BMC, and can only be rebooted, by the agent that runs on it.
func UsesAgentPower(node *model.Node) bool { return node.Interface("power") == agentInterface }

// AwaitsAgent reports whether an agent that somebody has started by hand is welcome. The states are those in which
// Ironic's fast track answers a lookup outside an operation.
func AwaitsAgent(node *model.Node) bool {
	return UsesAgentPower(node) && node.Fault != model.StaleRecord &&
		slices.Contains([]model.State{model.Enroll, model.Manageable, model.Available}, node.State)
}

// AgentIsAlive goes by the last heartbeat.
func AgentIsAlive(node *model.Node, now time.Time) bool {
	return node.Agent.LastHeartbeat != nil && now.Sub(*node.Agent.LastHeartbeat) < FastTrackWindow
}

// CheckAgentPower says why the agent power interface cannot be used at that time.
func (s Settings) CheckAgentPower(node *model.Node, now time.Time) error {
	const offline = "the agent seems offline for node %s, so the agent power interface cannot be used: "
	switch {
	case !s.UsesFastTrack(node):
		return errors.New("fast track must be enabled to use the agent power interface: " +
			"set fast_track=true in driver_info, or start the conductors with --fast-track")
	case AgentIsAlive(node, now):
		return nil
	case node.Agent.LastHeartbeat != nil:
		return fmt.Errorf(offline+"it was last heard at %s. %s", node.Label(),
			node.Agent.LastHeartbeat.UTC().Format(time.RFC3339), AdviceVoidToken)
	case AwaitsAgent(node) || node.State == model.Verifying || node.State == model.Cleaning:
		return fmt.Errorf(offline+"boot the machine into the agent while the node is in enroll, manageable or "+
			"available and has a port with its MAC address. Only the first agent gets a token. %s", node.Label(),
			AdviceVoidToken)
	default:
		return fmt.Errorf(offline+"give the node a BMC, or set its power_interface to fake and switch the machine "+
			"by hand", node.Label())
	}
}

// AdviceVoidToken is for an agent that is gone, and whose token no other agent can get.
const AdviceVoidToken = `To let a new agent in, set power_interface to fake, send "power off", and set it back`

// CheckPowerTarget refuses what the node's power interface cannot do.
func CheckPowerTarget(node *model.Node, target model.Power) error {
	if UsesAgentPower(node) && target != model.Reboot && target != model.SoftReboot {
		return fmt.Errorf("the driver %s does not support the power state %q: the agent power interface can only reboot",
			node.Driver, target)
	}
	return nil
}
