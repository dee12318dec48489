package serve

import (
	"unironic/conductor/console"
	"unironic/internal/redact"
)

// plansAndPolls is how many sockets a conductor's other work may need at once.
const plansAndPolls = 4096 + 2048

// consoleConfig gives consoles a quarter of the outgoing sockets behind a gate. Without one, they get what plans and
// polls leave.
func (s *Service) consoleConfig(bmcs console.BMCs) console.Config {
	const leastWithoutGate = 512
	sessions := max(s.files.outgoing-plansAndPolls, leastWithoutGate)
	if s.sockets != nil {
		sessions = s.files.outgoing / 4
	}
	return console.Config{
		BMCs: bmcs, RecordAll: s.recordConsoles, Sessions: min(sessions, console.MaxSessions), Sockets: s.sockets,
		Secrets: redact.Find(s.settings.KernelParams, s.settings.InspectionKernelParams), Observer: s.metrics.Consoles,
	}
}
