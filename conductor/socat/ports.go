package socat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/console"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/sleep"
)

const (
	// pollInterval is for a lost signal, and for the ports of a conductor that has died.
	pollInterval = time.Second
	// defaultIdleTimeout is Ironic's.
	defaultIdleTimeout = 10 * time.Minute
)

// Config is a conductor's part in the consoles' ports.
type Config struct {
	Address Address
	// MaxPorts bounds the open ports, each of which may hold two files. 0 means no bound.
	MaxPorts int
	// IdleTimeout ends a connection on which nothing passes in either direction.
	IdleTimeout time.Duration
}

// Ports opens and closes a conductor's ports.
type Ports struct {
	config  Config
	store   *db.Store
	log     zerolog.Logger
	actor   model.Actor
	viewers *console.Viewers
	changed chan struct{}
}

// New does no I/O. conductor is the name for the history.
func New(config Config, store *db.Store, log zerolog.Logger, conductor string) *Ports {
	config.IdleTimeout = cmp.Or(config.IdleTimeout, defaultIdleTimeout)
	return &Ports{
		config: config, store: store, log: log, actor: model.Actor{Conductor: conductor},
		viewers: console.NewViewers(store), changed: make(chan struct{}, 1),
	}
}

// Hear takes any signal, and never blocks.
func (p *Ports) Hear(signal db.Signal) {
	if news, _, _ := signal.Console(); news == db.ConsolePortChanged || signal == db.SignalRevoked {
		sleep.Nudge(p.changed)
	}
}

// Run holds ports for one registration. It has closed them all when it returns, once ctx has ended.
func (p *Ports) Run(ctx context.Context, holder string) {
	h := &holding{Ports: p, holder: holder, open: map[int64]openPort{}}
	defer h.serving.Wait()
	for failed := false; ctx.Err() == nil; {
		err := h.follow(ctx)
		if err != nil && !failed && ctx.Err() == nil {
			p.log.Warn().Err(err).Msg("could not open or close the consoles' ports; trying again")
		}
		failed = err != nil
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-time.After(pollInterval):
		}
	}
}

// holding is the ports of one registration.
type holding struct {
	*Ports

	holder  string
	open    map[int64]openPort // by node
	serving sync.WaitGroup
}

type openPort struct {
	generation int64
	// close returns once the port is closed and its client is gone.
	close func()
}

// follow makes the listeners match the database.
func (h *holding) follow(ctx context.Context) error {
	held, err := h.store.ClaimConsolePorts(ctx, h.holder)
	if err != nil {
		return err
	}
	wanted := map[int64]model.ConsolePort{}
	for _, port := range held {
		wanted[port.NodeID] = port
	}
	for nodeID, open := range h.open {
		if port := wanted[nodeID]; !port.Listens() || port.Generation != open.generation {
			open.close()
			delete(h.open, nodeID)
		}
	}
	var failures []error
	for _, port := range held {
		if _, isOpen := h.open[port.NodeID]; port.State == model.ConsolePortClosing {
			failures = append(failures, h.store.ForgetConsolePort(ctx, port))
		} else if port.Listens() && !isOpen {
			failures = append(failures, h.openPort(ctx, port))
		}
	}
	return errors.Join(failures...)
}

// openPort listens, or else disables the console and says why. It returns only errors that are worth another try.
func (h *holding) openPort(ctx context.Context, port model.ConsolePort) error {
	node, err := h.store.NodeByID(ctx, port.NodeID)
	if err != nil {
		return unlessOvertaken(err)
	}
	taken, err := h.store.ConsolePortsTaken(ctx, h.config.Address.Host, port.NodeID)
	if err != nil {
		return err
	}
	listener, allocated, failure := h.listen(ctx, node, port.Port, taken)
	if failure != nil {
		return unlessOvertaken(h.giveUp(ctx, port, failure))
	}
	port.State, port.Host, port.Port = model.ConsolePortOpen, h.config.Address.Host, listener.Addr().(*net.TCPAddr).Port
	err = h.settle(ctx, port, func(node *model.Node) model.Reason {
		node.ConsoleEnabled, node.Learned.TerminalPort = true, 0
		if allocated {
			node.Learned.TerminalPort = port.Port
		}
		// Read-only users see the history, so it does not name the port.
		return h.actor.Because("console_port_opened", "The console's TCP port is open, without authentication.")
	})
	if err != nil {
		return errors.Join(unlessOvertaken(err), listener.Close())
	}
	serving, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	h.serving.Go(func() {
		defer close(stopped)
		h.serve(serving, listener, port.NodeID)
	})
	h.open[port.NodeID] = openPort{port.Generation, func() {
		stop()
		<-stopped
	}}
	return nil
}

func (h *holding) listen(ctx context.Context, node *model.Node, former int, taken []int,
) (_ net.Listener, allocated bool, _ error) {
	if err := Check(node); err != nil {
		return nil, false, err
	}
	if limit := h.config.MaxPorts; limit > 0 && len(h.open) >= limit {
		return nil, false, fmt.Errorf("conductor %s has %d ports open, which is all that its limit on open files allows",
			h.actor.Conductor, limit)
	}
	given, _ := registry.TerminalPort(node.DriverInfo) // Check has read it.
	switch {
	case given == 0:
		listener, err := h.config.Address.allocate(ctx, former, taken)
		return listener, true, err
	case slices.Contains(taken, given):
		return nil, false, fmt.Errorf("driver_info %s is %d, and the console of another node has that port",
			registry.TerminalPortKey, given)
	}
	listener, err := h.config.Address.listen(ctx, given)
	return listener, false, err
}

func (h *holding) giveUp(ctx context.Context, port model.ConsolePort, failure error) error {
	port.State = model.ConsolePortClosing
	return h.settle(ctx, port, func(node *model.Node) model.Reason {
		node.ConsoleEnabled, node.Learned.TerminalPort = false, 0
		node.LastError = fmt.Sprintf("Error enabling the console on node %s. Reason: %v", node.UUID, failure)
		return h.actor.Because("console_port_failed", node.LastError).As(model.Failure)
	})
}

// settle stores what has come of a port, with its effect on the node and its line in the history.
func (h *holding) settle(ctx context.Context, port model.ConsolePort, edit func(*model.Node) model.Reason) error {
	return h.store.InTx(ctx, func(tx *db.Tx) error {
		node, err := tx.LockNode(ctx, port.NodeID)
		if err != nil {
			return err
		}
		if err := tx.SettleConsolePort(ctx, h.holder, port); err != nil {
			return err
		}
		reason := edit(node)
		if err := tx.SaveNode(ctx, node, reason); err != nil {
			return err
		}
		return tx.Record(ctx, node, db.EventManagement, reason)
	})
}

// unlessOvertaken drops the error of a port that was disabled, deleted or taken over meanwhile.
func unlessOvertaken(err error) error {
	if errors.Is(err, db.ErrLeaseLost) || model.Refused(err, model.NotFound) {
		return nil
	}
	return err
}

// Check says what in a node's record rules out its port. It does no I/O.
func Check(node *model.Node) error {
	_, err := registry.TerminalPort(node.DriverInfo)
	return cmp.Or(console.Require(node), err, registry.CheckSOL(node.DriverInfo))
}
