package notify

import (
	"context"
	"time"

	"unironic/conductor/explain"
	"unironic/db"
	"unironic/db/model"
)

const (
	// The pause after a look is lookShare times what it took, within these bounds, so that many problems load the
	// database no more than few.
	minLookPause, maxLookPause = time.Second, time.Minute
	lookShare                  = 10
	// lookTTL is how long a process that dies in a look keeps the others from the next.
	lookTTL = 30 * time.Second
	// maxWaiting bounds the outbox. Beyond it nothing counts as told, so a later look finds what has changed.
	maxWaiting = 10000
)

// look queues a notice for each node whose problem is not the one that was last told, if it is this process's turn.
func (n *Notifier) look(ctx context.Context) error {
	look, err := n.Store.ClaimLook(ctx, lookTTL)
	if look == nil {
		return err
	}
	began := time.Now()
	found, err := n.find(ctx, look)
	if err != nil {
		return err
	}
	full := look.Waiting+len(found.Notices) >= maxWaiting
	if full && !n.wasFull {
		n.Log.Warn().Int("notices", maxWaiting).Msg("the webhook's outbox is full; once there is room, " +
			"it is told how the nodes stand then, and not of problems that came and went meanwhile")
	}
	n.wasFull = full
	return n.Store.EndLook(ctx, look, found, min(max(lookShare*time.Since(began), minLookPause), maxLookPause))
}

func (n *Notifier) find(ctx context.Context, look *model.Look) (model.Findings, error) {
	watched, err := n.Store.WatchedNodes(ctx)
	if err != nil {
		return model.Findings{}, err
	}
	cases, err := n.readCases(ctx, db.MayNeedAttention)
	if err != nil {
		return model.Findings{}, err
	}
	// Only a node's own row tells whether it is well or deleted.
	if missing := toldButAbsent(watched, cases); len(missing) > 0 {
		more, err := n.readCases(ctx, db.OneOf("uuid", missing))
		if err != nil {
			return model.Findings{}, err
		}
		cases = append(cases, more...)
	}
	return compare(look.At, watched, cases, maxWaiting-look.Waiting), nil
}

func (n *Notifier) readCases(ctx context.Context, among db.Condition) ([]explain.Case, error) {
	statuses, err := db.Statuses.List(ctx, n.Store, db.Page{}, among)
	if err != nil {
		return nil, err
	}
	cases := make([]explain.Case, len(statuses))
	for i, status := range statuses {
		cases[i] = explain.CaseOf(status)
	}
	return cases, nil
}

// toldButAbsent lists the nodes that are known to the webhook to have a problem, and are not among the cases.
func toldButAbsent(watched []model.WatchedNode, cases []explain.Case) (uuids []string) {
	present := make(map[string]bool, len(cases))
	for _, c := range cases {
		present[c.UUID] = true
	}
	for _, w := range watched {
		if w.Told != "" && !present[w.UUID] {
			uuids = append(uuids, w.UUID)
		}
	}
	return uuids
}
