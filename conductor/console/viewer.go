package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/sleep"
)

const (
	// viewerTTL is how long the viewers of a killed process keep a console open.
	viewerTTL = 15 * time.Second
	// viewerPoll is for a lost notification.
	viewerPoll    = 500 * time.Millisecond
	detachTimeout = 2 * time.Second
	inputPiece    = 1024
	inputPause    = 20 * time.Millisecond
)

// ErrNotLive is Send's refusal while the console is not connected. Such input is dropped, and never sent later.
var ErrNotLive = model.Refuse(model.Conflict, "The console is not connected, so what was typed is dropped.")

// ErrHandedOver ends the view of a project that no longer owns the node.
var ErrHandedOver = model.Refuse(model.Forbidden, "The node has another owner now.")

// Viewer is one client's view of a console. One goroutine may call Next while another calls Send.
type Viewer struct {
	all    *Viewers
	nodeID int64
	id     string
	// owner is the project by whose ownership the client views the console, or empty for a system role.
	owner        string
	news         chan struct{}
	stopRenewing func()
	closing      sync.Once

	hasRead  bool
	position int64
	status   model.ConsoleStatus
}

// Update is new output, a new status, or both.
type Update struct {
	// Output is as the machine printed it, with secrets masked. A viewer that falls behind gets the last 256 KiB.
	Output []byte
	// Backlog marks the first update, whose output was printed before the viewer came.
	Backlog bool
	Status  model.ConsoleStatus
}

// Next waits for an update. The first comes at once. It fails only when ctx ends, the node is deleted or with
// ErrHandedOver; any other trouble, the database's too, is a status.
func (v *Viewer) Next(ctx context.Context) (Update, error) {
	for {
		view, err := v.all.store.ViewConsole(ctx, v.nodeID, v.position)
		if ctx.Err() != nil {
			return Update{}, ctx.Err()
		} else if model.Refused(err, model.NotFound) {
			return Update{}, err
		}
		update := Update{Output: view.Output, Backlog: v.status.State == "", Status: statusOf(view, err)}
		if err == nil {
			if v.owner != "" && v.owner != view.Owner {
				return Update{}, ErrHandedOver
			} else if v.owner != "" && view.HandedOver && !v.hasRead {
				update.Output = nil // It may be the former owner's.
			}
			v.position, v.hasRead = view.Position, true
		}
		if len(update.Output) > 0 || update.Status != v.status {
			v.status = update.Status
			return update, nil
		}
		select {
		case <-ctx.Done():
		case <-v.news:
		case <-time.After(viewerPoll):
		}
	}
}

// Through returns the holder by whose role the client views the console. A system role needs none.
func (v *Viewer) Through() access.Holders { return access.Holders{Owner: v.owner} }

func statusOf(view db.ConsoleView, err error) model.ConsoleStatus {
	switch {
	case err != nil:
		return model.ConsoleStatus{State: model.ConsoleUnavailable, Reason: "The database does not answer."}
	case !view.Served:
		return model.ConsoleStatus{State: model.ConsoleUnavailable, Reason: "No conductor of the node's group is running."}
	case !view.Held || view.Status.Reason == "":
		return connecting
	default:
		return view.Status
	}
}

var connecting = model.ConsoleStatus{State: model.ConsoleConnecting, Reason: "Connecting to the BMC."}

// Send types at the machine, and waits while the console is behind. After an error, a part may have been typed: do not
// send it again. The viewer stays usable.
func (v *Viewer) Send(ctx context.Context, keys []byte) (err error) {
	var connection int64
	for piece := range slices.Chunk(keys, inputPiece) {
		for queued := false; !queued; {
			connection, queued, err = v.all.store.QueueConsoleInput(ctx, v.nodeID, connection, v.owner, piece)
			switch {
			case err != nil:
				return err
			case connection == 0:
				return ErrNotLive
			case !queued && !sleep.For(ctx, inputPause):
				return ctx.Err()
			}
		}
	}
	return nil
}

func (v *Viewer) keepRenewing(ctx context.Context) {
	for sleep.For(ctx, viewerTTL/4) {
		_ = v.all.store.RenewConsoleViewer(ctx, v.nodeID, v.id, viewerTTL) // Next tells of an outage.
	}
}

// Close detaches. It is safe to call twice.
func (v *Viewer) Close() {
	v.closing.Do(func() {
		v.stopRenewing()
		v.all.remove(v)
		ctx, cancel := context.WithTimeout(context.Background(), detachTimeout)
		defer cancel()
		_ = v.all.store.RemoveConsoleViewer(ctx, v.nodeID, v.id) // If this fails, the viewer expires.
	})
}
