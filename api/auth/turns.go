package auth

import (
	"context"
	"hash/maphash"
	"time"

	"unironic/db/model"
)

// loginTimeout is how long a password or a token waits for its turn to be checked.
const loginTimeout = 10 * time.Second

// lanes bounds how many checks run at once for one key, such as a client's address. Keys share a lane by chance.
type lanes struct {
	seed  maphash.Seed
	turns [256]chan struct{}
}

func newLanes(width int) *lanes {
	l := &lanes{seed: maphash.MakeSeed()}
	for i := range l.turns {
		l.turns[i] = make(chan struct{}, width)
	}
	return l
}

func (l *lanes) of(key string) chan struct{} {
	return l.turns[maphash.String(l.seed, key)%uint64(len(l.turns))]
}

// inTurn runs a check once it has a place in each of the channels.
func inTurn(ctx context.Context, check func() error, turns ...chan struct{}) error {
	giveUp := time.After(loginTimeout)
	for _, turn := range turns {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return model.Refuse(model.Unavailable, "Too many logins are waiting to be checked. Try again in a moment.")
		}
	}
	return check()
}
