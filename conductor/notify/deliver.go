package notify

import (
	"context"
	"math/rand/v2"
	"time"

	"unironic/db"
	"unironic/db/model"
)

const (
	// postPause is Slack's limit of a message a second.
	postPause = time.Second
	// attemptTTL is how long a process that dies in an attempt keeps the others from the next.
	attemptTTL = postTimeout + 5*time.Second
	// The pause after a failed attempt doubles from minBackOff to maxBackOff. A receiver may ask for up to maxRetryAfter.
	minBackOff, maxBackOff, maxRetryAfter = time.Second, time.Minute, time.Hour
	// recordTimeout is for storing an attempt's result, also while the process stops.
	recordTimeout = 2 * time.Second
)

// deliver makes the next message if its time has come, and makes one attempt if one is due.
func (n *Notifier) deliver(ctx context.Context) error {
	outbox, err := n.Store.Outbox(ctx)
	if err != nil {
		return err
	}
	n.Observer.WebhookBacklog(outbox.Waiting+outbox.InMessage, outbox.Undelivered)
	if isTimeToCompose(outbox) {
		if err := n.putMessage(ctx, recentNotices(outbox)); err != nil {
			return err
		}
	} else if outbox.InMessage == 0 {
		return nil
	}
	message, err := n.Store.ClaimMessage(ctx, attemptTTL)
	if message == nil {
		return err
	}
	return n.attempt(ctx, message)
}

func (n *Notifier) putMessage(ctx context.Context, recent int) error {
	return n.Store.InTx(ctx, func(tx *db.Tx) error {
		waiting, err := tx.NoticesForMessage(ctx, noticesRead)
		if err != nil || len(waiting) == 0 {
			return err
		}
		chosen := choose(waiting)
		message, err := compose(chosen, n.DashboardURL)
		if err != nil {
			return err
		}
		return tx.PutMessage(ctx, message, chosen, recent+len(chosen))
	})
}

// attempt never gives a message up, whatever the answer: a 404 or a 403 ends when the operator corrects the URL.
func (n *Notifier) attempt(ctx context.Context, message *model.Message) error {
	retryAfter, refusal := n.Receiver.post(ctx, message, n.Secrets)
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if refusal != nil && ctx.Err() != nil {
		return n.Store.RetryMessage(recording, message, postPause)
	}
	n.Observer.WebhookPosted(refusal == nil)
	log := n.Log.With().Str("webhook_id", message.ID).Int("attempt", message.Attempts).Logger()
	if refusal == nil {
		log.Info().Msg("told the webhook")
		return n.Store.MessageDelivered(recording, message, postPause)
	}
	pause := max(backOff(message.Attempts), min(retryAfter, maxRetryAfter))
	log.Warn().Err(refusal).Stringer("retry_in", pause.Round(time.Second)).Msg("could not tell the webhook")
	return n.Store.RetryMessage(recording, message, pause)
}

// backOff adds up to a quarter, so that the sites of one receiver do not return together.
func backOff(attempts int) time.Duration {
	const enoughDoublings = 10
	pause := min(minBackOff<<min(attempts-1, enoughDoublings), maxBackOff)
	return pause + rand.N(pause/4)
}
