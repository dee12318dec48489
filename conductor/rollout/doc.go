// Package rollout runs one runbook on many nodes, a few at a time. The API previews, starts and controls rollouts, and
// every conductor drives them.
//
// A rollout is all in the database. Each change of it happens under the lock of its row, and a node's work is started
// in the transaction that counts it as at work. So no crash, and no number of conductors, exceeds the batch or runs a
// node twice. The work is an ordinary plan, accepted by intake in the starter's name.
//
// Terms: the starter is who started the rollout. A turn is one node's part in it. A turn's action is what the node's
// state calls for: to service it, to clean it, or to clean it and provide it again. The batch is the most turns that
// may be working at once.
package rollout

import (
	"unironic/conductor/intake"
	"unironic/db"
	"unironic/db/catalog"
)

// Rollouts is safe for concurrent use.
type Rollouts struct {
	store   *db.Store
	catalog *catalog.Catalog
	intake  *intake.Intake
}

// New starts no goroutine.
func New(store *db.Store, in *intake.Intake) *Rollouts {
	return &Rollouts{store: store, catalog: catalog.New(store), intake: in}
}
