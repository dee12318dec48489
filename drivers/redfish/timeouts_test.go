package redfish

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestEachRequestHasItsKindOfTimeout(t *testing.T) {
	t.Parallel()
	const short = time.Second
	for name, test := range map[string]struct {
		path     string
		timeouts Timeouts
	}{
		"a login is a read":  {testSessions, Timeouts{Read: short, Write: time.Hour}},
		"a reset is a write": {testSystem + "/reset", Timeouts{Read: time.Hour, Write: short}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
				if e.is(http.MethodPost, test.path) {
					<-e.Context().Done()
					return true
				}
				return false
			})
			machine.pool.SetTimeouts(test.timeouts)
			err := machine.SetPower(t.Context(), drivers.SwitchOn)
			require.ErrorIs(t, err, drivers.ErrUnreachable)
			require.ErrorContains(t, err, "POST timed out after 1s")
		})
	}
}

func TestLogoutWaitsForASlowBMC(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if e.Method != http.MethodDelete {
			return false
		}
		select {
		case <-time.After(7 * time.Second):
			return false
		case <-e.Context().Done():
			return true
		}
	})
	requirePower(t, machine, drivers.PowerOff)
	machine.pool.evict(t.Context(), time.Now().Add(idleLimit))
	require.Zero(t, b.openSessions())
}

func TestCloseSendsEveryLogoutAndNeedsNoAnswer(t *testing.T) {
	t.Parallel()
	const bmcs = 200
	pool, asked, answer := NewPool(), make(chan struct{}, bmcs), make(chan struct{})
	defer close(answer)
	for range bmcs {
		b := newTreeBMC(t, plainTree)
		b.habit = func(e *exchange) bool {
			if e.Method == http.MethodDelete {
				asked <- struct{}{}
				<-answer
			}
			return false
		}
		b.Start()
		requirePower(t, b.machine(t, pool, nil), drivers.PowerOff)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	go func() {
		defer cancel()
		for range bmcs {
			select {
			case <-asked:
			case <-ctx.Done():
			}
		}
	}()
	pool.Close(ctx)
	require.ErrorIs(t, ctx.Err(), context.Canceled, "every BMC has its request, and none has answered")
}
