package model

import "time"

// AgentLog describes a tar.gz of an agent's logs, kept from a run that failed.
type AgentLog struct {
	ID        int64
	CreatedAt time.Time
	Operation string
	Size      int64
}
