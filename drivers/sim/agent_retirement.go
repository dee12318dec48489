package sim

// The commands in this file retire the agent: they end its API and its heartbeats. They run with agent.mu held.

func (a *agent) finalizeRescue(params object) (object, error) {
	m := a.machine
	m.during(a.ctx, func() {
		m.boot.Running = RunningRescue
		m.boot.RescuePassword = field[string](params, "rescue_password")
		m.boot.RescuePasswordHashed = field[bool](params, "hashed")
	})
	a.retiring = true
	return nil, nil
}

func (a *agent) lockDown(object) (object, error) {
	a.machine.during(a.ctx, func() { a.machine.boot.LockedDown = true })
	a.retiring = true
	return nil, nil
}

// retireIfAsked is called once a command has been answered. It waits a little, so that the answer gets out.
func (a *agent) retireIfAsked() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.retiring {
		return
	}
	m := a.machine
	m.rack.spawn(func() {
		pause(a.ctx, haltTime)
		m.during(a.ctx, func() {
			m.boot.AgentURL = ""
			a.retire()
		})
	})
}
