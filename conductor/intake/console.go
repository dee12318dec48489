package intake

import (
	"context"
	"time"

	"unironic/conductor/plan"
	"unironic/conductor/socat"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/sleep"
)

const (
	// consolePortWait is how long a request waits for a conductor to open or close a port, so that the client's next
	// request most often finds it done.
	consolePortWait = 2 * time.Second
	consolePortPoll = 10 * time.Millisecond
)

// ConsoleURL returns where the console of a node that has it enabled is served. It is empty for the fake one.
func (in *Intake) ConsoleURL(ctx context.Context, node *model.Node) (string, error) {
	if err := in.requireConsole(ctx, node); err != nil || !node.UsesSocat() {
		return "", err
	}
	port, err := in.awaitConsolePort(ctx, node.ID)
	if err == nil && port.Port == 0 {
		err = model.Refuse(model.Unavailable, "No conductor has opened a port for the console of node %s yet.", node.Label())
	}
	return port.URL(), err
}

func (in *Intake) requireConsole(ctx context.Context, node *model.Node) error {
	if !node.UsesSocat() {
		if node.Interface("console") != plan.FakeInterface {
			return refuseUnsupported(node, "console", "a console")
		}
		return nil
	}
	problem, err := in.validateSocat(ctx, node)
	if problem != nil {
		return invalid("%s", transition.Capitalised(problem.Error()))
	}
	return err
}

// validateSocat says what keeps a node with that console interface from having a port.
func (in *Intake) validateSocat(ctx context.Context, node *model.Node) (problem, err error) {
	offered, err := in.store.ConsolePortsOffered(ctx, node.ConductorGroup)
	if err != nil {
		return nil, err
	}
	if !offered {
		return invalid("The console's TCP port has no authentication, so it is off until a running conductor of the "+
			"node's group has %s HOST:FIRST-LAST. `unironic console` needs no such port.", socat.Flag), nil
	}
	if problem = socat.Check(node); problem == nil {
		problem = in.settings.Validate("power", node, nil)
	}
	return problem, nil
}

// SetConsole switches the console of a node that is not busy. If its port cannot be opened, last_error says why.
func (in *Intake) SetConsole(ctx context.Context, node *model.Node, enable bool, caller model.Caller) error {
	// The flag can always be cleared, because it blocks a change of driver.
	if enable || !node.ConsoleEnabled {
		if err := in.requireConsole(ctx, node); err != nil {
			return err
		}
	}
	port, err := in.store.ConsolePort(ctx, node.ID)
	if err != nil {
		return err
	}
	if node.UsesSocat() && node.ConsoleEnabled == enable && port.Listens() == enable {
		return nil // Ironic takes no lock for this either.
	}
	err = in.editNode(ctx, node.ID, caller, func(tx *db.Tx, locked *model.Node) error {
		switch {
		case locked.Interface("console") != node.Interface("console"):
			return conflict("The console interface of node %s has just been changed. Try again.", node.Label())
		case locked.UsesSocat():
			return switchConsolePort(ctx, tx, locked, enable, caller)
		}
		locked.ConsoleEnabled = enable
		return nil
	})
	if err == nil && node.UsesSocat() {
		_, _ = in.awaitConsolePort(ctx, node.ID) // The request is stored, whatever comes of this.
	}
	return err
}

func switchConsolePort(ctx context.Context, tx *db.Tx, node *model.Node, enable bool, caller model.Caller) error {
	node.LastError = "" // As in Ironic.
	reason, change := caller.Because("console_enabled", "The console was enabled."), tx.OpenConsolePort
	if !enable {
		node.ConsoleEnabled, node.Learned.TerminalPort = false, 0
		reason, change = caller.Because("console_disabled", "The console was disabled."), tx.CloseConsolePort
	}
	if err := change(ctx, node.ID); err != nil {
		return err
	}
	return tx.Record(ctx, node, db.EventManagement, reason)
}

// awaitConsolePort returns the port once no conductor is about to change it, or after consolePortWait.
func (in *Intake) awaitConsolePort(ctx context.Context, nodeID int64) (model.ConsolePort, error) {
	for giveUp := time.Now().Add(consolePortWait); ; {
		port, err := in.store.ConsolePort(ctx, nodeID)
		changing := port.State == model.ConsolePortOpening || port.State == model.ConsolePortClosing && port.Held
		if err != nil || !changing || time.Now().After(giveUp) || !sleep.For(ctx, consolePortPoll) {
			return port, err
		}
	}
}
