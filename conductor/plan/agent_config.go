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
		"disable_deep_image_inspection":  s.SkipImageInspection,
		"permitted_image_formats":        s.WithDefaults().ImageFormats,
		"metrics": model.Object{
			"backend": "noop", "prepend_host": false, "prepend_uuid": false, "prepend_host_reverse": true,
			"global_prefix": nil,
		},
		"metrics_statsd": model.Object{"statsd_host": "localhost", "statsd_port": 8125},
		// Any value here would override what the ramdisk was built or booted with.
		"agent_containers": model.Object{}, "tls_min_version": nil, "tls_cipher_suites": nil,
	}
	if token != "" {
		config["agent_token"] = token
	}
	return config
}
