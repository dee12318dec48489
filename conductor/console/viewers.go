package console

import (
	"cmp"
	"context"
	"sync"

	"github.com/google/uuid"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/sleep"
)

const (
	maxViewersPerNode = 32
	portClientsKept   = 10
)

// Viewers attaches a process's clients to consoles. It listens to the database only while it has some.
type Viewers struct {
	store *db.Store

	mutex         sync.Mutex
	attached      map[*Viewer]struct{}
	stopListening func()
}

func NewViewers(store *db.Store) *Viewers {
	return &Viewers{store: store, attached: map[*Viewer]struct{}{}}
}

// Attach has a conductor open a node's console, unless one has, and puts that in the history. It does not wait for the
// BMC. It refuses a node that has no console or no conductor, or whose machine another node has in use. ctx bounds only
// the call; the caller closes the viewer.
func (all *Viewers) Attach(ctx context.Context, nodeID int64, caller model.Caller) (*Viewer, error) {
	return all.attach(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		return tx.Record(ctx, node, db.EventManagement, caller.Because("console_opened", "A client opened the console."))
	})
}

// AttachByPort is Attach for a client of the node's TCP port. Anyone can be one, so the history keeps only the last few.
func (all *Viewers) AttachByPort(ctx context.Context, nodeID int64, address string) (*Viewer, error) {
	reason := model.Actor{Client: "TCP at " + address}.Because("console_opened_by_port", "A client opened the console.")
	return all.attach(ctx, nodeID, reason.Actor.Unlimited(), func(tx *db.Tx, node *model.Node) error {
		if err := tx.Record(ctx, node, db.EventManagement, reason); err != nil {
			return err
		}
		return tx.PruneEvents(ctx, nodeID, reason.Code, portClientsKept)
	})
}

func (all *Viewers) attach(
	ctx context.Context, nodeID int64, caller model.Caller, record func(*db.Tx, *model.Node) error,
) (*Viewer, error) {
	v := &Viewer{all: all, nodeID: nodeID, id: uuid.NewString(), news: make(chan struct{}, 1)}
	err := all.store.InTx(ctx, func(tx *db.Tx) error {
		node, err := tx.LockNode(ctx, nodeID)
		if err != nil {
			return err
		}
		if err := cmp.Or(caller.Admit(node), Require(node)); err != nil {
			return err
		}
		if !caller.Rights.MayEverywhere(access.UseConsole) {
			v.owner = node.Holders().Owner
		}
		if err := transition.RequireConductor(ctx, tx, node.ConductorGroup, model.Unavailable); err != nil {
			return err
		}
		work, _ := tx.Plan(ctx, nodeID) // One that cannot be decoded does not run.
		if err := requireOwnMachine(ctx, tx, node, work); err != nil {
			return caller.WithoutOtherNodes(err, node.UUID)
		}
		if viewers, err := tx.AddConsoleViewer(ctx, nodeID, v.id, viewerTTL); err != nil {
			return err
		} else if viewers > maxViewersPerNode {
			return model.Refuse(model.Conflict, "The console of node %s has %d viewers already, which is the limit.",
				node.Label(), maxViewersPerNode)
		}
		return record(tx, node)
	})
	if err != nil {
		return nil, err
	}
	all.add(v)
	v.stopRenewing = start(v.keepRenewing)
	return v, nil
}

func (all *Viewers) add(v *Viewer) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if len(all.attached) == 0 {
		all.stopListening = start(func(ctx context.Context) { all.store.ListenAsViewer(ctx, all.hear) })
	}
	all.attached[v] = struct{}{}
}

func (all *Viewers) remove(v *Viewer) {
	all.mutex.Lock()
	delete(all.attached, v)
	last, stop := len(all.attached) == 0, all.stopListening
	all.mutex.Unlock()
	if last {
		stop()
	}
}

func (all *Viewers) hear(nodeID int64) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for v := range all.attached {
		if nodeID == 0 || nodeID == v.nodeID {
			sleep.Nudge(v.news)
		}
	}
}

// start runs work until stop is called, which waits for it.
func start(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
