package plan

import (
	"time"

	"unironic/db/model"
)

// HeartbeatTimeout is what the agent is told. It sends a heartbeat every 18 to 36 s.
const HeartbeatTimeout = time.Minute

// AgentConfig is the "config" object in the answer to an agent's lookup. The token may be "".
func (s Settings) AgentConfig(node *model.Node, token string) model.Object {
	management := ProtocolOf(node, "management")
	config := model.Object{
		"heartbeat_timeout":              int(HeartbeatTimeout.Seconds()),
		"agent_token":                    nil,
		"agent_token_required":           true,
		"agent_md5_checksum_enable":      true,
		"enable_bios_bootloader_install": s.BIOSBootloader,
		"agent_skip_bmc_detect":          management != nil && !management.FoundByAgent,
	}
	if token != "" {
		config["agent_token"] = token
	}
	return config
}
