package sim

import (
	"net/http"
	"time"
)

// relapseAnswers is the least number of requests that fail in a relapse, so that a slow client sees it too. A relapse
// is a second outage, just after a restarted BMC seemed to be back.
const relapseAnswers = 3

// restartState is how far a BMC has come in restarting.
type restartState struct {
	away      int // restarts under way
	backAt    time.Time
	willFail  bool // a relapse follows the next read of the system
	relapseAt time.Time
	failed    int // requests since relapseAt
}

// RebootBMC restarts the BMC as Manager.Reset does: it is away for Config.Lag, and forgets its sessions.
func (m *Machine) RebootBMC() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.beginRestart()
}

// The methods below need m.mu held.

func (m *Machine) beginRestart() {
	m.restart.away++
	m.ssh.hangUp()
	m.after(m.rack.config.Lag, m.endRestart)
}

func (m *Machine) endRestart() {
	if m.ipmi != nil {
		m.rack.spawn(m.ipmi.state.SOL.CloseAll) // It waits for the library, which may be waiting for m.mu.
	}
	m.restart = restartState{away: m.restart.away - 1, backAt: time.Now(), willFail: m.has(ReturnsByFits)}
	clear(m.sessions)
}

func (m *Machine) justRestarted() bool { return time.Since(m.restart.backAt) < m.rack.config.Lag }

func (m *Machine) listsNoSystems() bool { return m.has(NoSystemsAfterRestart) && m.justRestarted() }

// noteRead begins the relapse once a client has seen the system, and so may think that the BMC is back.
func (m *Machine) noteRead(path string) {
	if m.restart.willFail && path == systemPath && !m.listsNoSystems() {
		m.restart.willFail, m.restart.relapseAt = false, time.Now()
		clear(m.sessions)
	}
}

func (m *Machine) relapses() bool {
	since := m.restart.relapseAt
	return !since.IsZero() && (m.restart.failed < relapseAnswers || time.Since(since) < m.rack.config.Lag)
}

func (m *Machine) relapse(r redfishRequest) reply {
	answers := [relapseAnswers]reply{
		unauthorized(),
		notFound(r.path),
		redfishError(http.StatusServiceUnavailable, "Base.1.12.ServiceInUnknownState", "The service is starting."),
	}
	m.restart.failed++
	return answers[(m.restart.failed-1)%relapseAnswers]
}
