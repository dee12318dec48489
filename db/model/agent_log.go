package model

import "time"

// MaxAgentLogSize bounds one archive of an agent's logs.
const MaxAgentLogSize = 8 << 20

// AgentLog describes a tar.gz of an agent's logs, kept from a run that failed.
type AgentLog struct {
	ID        int64
	CreatedAt time.Time
	Operation string
	Size      int64
}
