package sim

import (
	"crypto/rand"
	"maps"
	"net/http"
	"path"
	"strconv"
	"time"
)

const fewSessionSlots = 4

type session struct {
	token   string
	expires time.Time
}

func (m *Machine) expireSessions() {
	now := time.Now()
	maps.DeleteFunc(m.sessions, func(_ string, s *session) bool { return now.After(s.expires) })
}

func (m *Machine) checkCredentials(username, password string) bool {
	valid := username == m.rack.config.Username && password == m.password && !m.ssh.locked()
	if !valid {
		m.counts.FailedLogins++
	}
	return valid
}

func (m *Machine) authenticate(r redfishRequest) bool {
	token := r.Header.Get("X-Auth-Token")
	if token == "" {
		username, password, given := r.BasicAuth()
		return given && m.checkCredentials(username, password)
	}
	for _, s := range m.sessions {
		if s.token != token {
			continue
		}
		// The short timeout starts with the first use, so a fresh login works however slow its client.
		if m.has(ForgetsSessions) {
			s.expires = time.Now().Add(m.rack.config.Lag)
		} else {
			s.expires = time.Now().Add(m.rack.config.SessionTimeout)
		}
		return true
	}
	return false
}

func (m *Machine) logIn(r redfishRequest) reply {
	if !m.checkCredentials(field[string](r.body, "UserName"), field[string](r.body, "Password")) {
		return unauthorized()
	}
	if m.has(FourSessions) && len(m.sessions) >= fewSessionSlots {
		return redfishError(http.StatusServiceUnavailable, "IDRAC.2.8.RAC0218",
			"The maximum number of user sessions is reached.")
	}
	m.counts.Logins++
	id, token := strconv.Itoa(m.counts.Logins), rand.Text()
	m.sessions[id] = &session{token: token, expires: time.Now().Add(m.rack.config.SessionTimeout)}
	created := m.get(sessionsPath + "/" + id)
	created.status = http.StatusCreated
	created.header = map[string]string{"X-Auth-Token": token, "Location": sessionsPath + "/" + id}
	return created
}

func (m *Machine) logOut(sessionPath string) reply {
	if m.resource(sessionPath) == nil {
		return notFound(sessionPath)
	}
	delete(m.sessions, path.Base(sessionPath))
	return noContent
}
