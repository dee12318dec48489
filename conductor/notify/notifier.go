package notify

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/internal/sleep"
)

// tick is how often a process asks whether a look or an attempt is due.
const tick = 500 * time.Millisecond

// Observer is told how delivery goes. Its methods must not block.
type Observer interface {
	WebhookPosted(delivered bool)
	// WebhookBacklog gives the number of undelivered notices, and the age of the oldest.
	WebhookBacklog(notices int, age time.Duration)
}

// Config is all that a Notifier needs.
type Config struct {
	Store    *db.Store
	Receiver *Receiver
	// Secrets each sign every message.
	Secrets []Secret
	// DashboardURL is empty if it is not known. Messages then have no link.
	DashboardURL string
	Observer     Observer
	Log          zerolog.Logger
}

// Notifier is one process's part in telling the webhook.
type Notifier struct {
	Config
	// wasFull keeps a full outbox from being logged at every look.
	wasFull bool
}

// Open has notices queued from now on.
func Open(ctx context.Context, config Config) (*Notifier, error) {
	return &Notifier{Config: config}, config.Store.OpenWebhook(ctx)
}

// Run works until ctx ends. Looks go on while the receiver keeps a request waiting.
func (n *Notifier) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { n.repeat(ctx, n.look, "could not look for nodes to tell the webhook of") })
	loops.Go(func() { n.repeat(ctx, n.deliver, "could not work on the webhook's outbox") })
	loops.Wait()
}

// repeat logs only the first of a run of errors, which are the database's.
func (n *Notifier) repeat(ctx context.Context, work func(context.Context) error, complaint string) {
	for failing := false; ; {
		err := work(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			n.Log.Warn().Err(err).Msg(complaint)
		}
		if failing = err != nil; !sleep.For(ctx, tick) {
			return
		}
	}
}
