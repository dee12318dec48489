package redfish

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestSessionIsReusedRenewedAndDeleted(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, object{keySystemID: testSystem}, nil)
	requirePower(t, machine, drivers.PowerOff)
	requirePower(t, machine, drivers.PowerOff)
	require.Equal(t, []string{"GET " + defaultRoot, "POST " + testSessions, "GET " + testSystem, "GET " + testSystem},
		b.seen())

	b.replay.ForgetSessions()
	requirePower(t, machine, drivers.PowerOff)
	require.Equal(t, []string{"GET " + testSystem, "POST " + testSessions, "GET " + testSystem}, b.seen())

	pool := machine.pool
	pool.evict(t.Context(), time.Now().Add(-idleLimit))
	require.Equal(t, 1, b.openSessions(), "it is not idle yet")
	pool.evict(t.Context(), time.Now().Add(time.Second))
	require.Zero(t, b.openSessions())
	require.Empty(t, pool.systems)
	require.Empty(t, pool.services)
	require.Empty(t, pool.turns.taken)

	requirePower(t, machine, drivers.PowerOff)
	pool.Close(t.Context())
	require.Zero(t, b.openSessions())
	requirePower(t, machine, drivers.PowerOff)
	require.Zero(t, b.openSessions(), "a call after Close leaves nothing")
}

func TestChangedPasswordEndsTheSession(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	requirePower(t, machine, drivers.PowerOff)
	wrong := b.machine(t, machine.pool, object{keyPassword: "wrong"})
	_, err := wrong.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrCredentials)
	require.ErrorContains(t, err, keyPassword)
	require.Zero(t, b.openSessions())

	b.seen()
	_, err = wrong.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrCredentials)
	require.Equal(t, []string{"POST " + testSessions}, b.seen(), "each further call is one failed login")
}

func TestAutoFallsBackToBasic(t *testing.T) {
	t.Parallel()
	onLogin := func(status int) func(*treeBMC, *exchange) bool {
		return func(_ *treeBMC, e *exchange) bool {
			return e.is(http.MethodPost, testSessions) && e.reply(status, "{}")
		}
	}
	for name, habit := range map[string]func(*treeBMC, *exchange) bool{
		"no such resource":  onLogin(http.StatusNotFound),
		"only Basic counts": onLogin(http.StatusUnauthorized),
		"a server error":    onLogin(http.StatusInternalServerError),
		"no token":          onLogin(http.StatusCreated),
		"no link": func(b *treeBMC, _ *exchange) bool {
			delete(b.tree[defaultRoot], "Links")
			return false
		},
		"tokens do not work": func(_ *treeBMC, e *exchange) bool {
			return e.Request.Header.Get("X-Auth-Token") != "" && e.reply(http.StatusUnauthorized, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, habit)
			requirePower(t, machine, drivers.PowerOff)
			b.seen()
			requirePower(t, machine, drivers.PowerOff)
			require.Len(t, b.seen(), 1)
			require.Zero(t, b.openSessions())

			_, err := b.machine(t, machine.pool, object{keyAuthType: authSession}).PowerState(t.Context())
			require.ErrorContains(t, err, "driver_info redfish_")
		})
	}
}

func TestSystemsOfOneBMCShareOneLogin(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	var calls sync.WaitGroup
	for i := range 20 {
		path := fmt.Sprint(testSystem, i)
		b.edit(path, object{"PowerState": "On"})
		blade := b.machine(t, machine.pool, object{keySystemID: path})
		calls.Go(func() {
			_, err := blade.PowerState(t.Context())
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	require.Equal(t, 1, b.openSessions())
}

func TestCancelledLoginLeaksNoSession(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if e.is(http.MethodPost, testSessions) {
			cancel()
			<-returned
		}
		return false
	})
	_, err := machine.PowerState(ctx)
	close(returned)
	require.ErrorIs(t, err, context.Canceled)
	requirePower(t, machine, drivers.PowerOff)
	machine.pool.Close(t.Context())
	require.Zero(t, b.openSessions())
}

func TestOneCallAtATime(t *testing.T) {
	t.Parallel()
	var hang atomic.Bool
	hanging := make(chan struct{})
	b, unnamed := startPlain(t, nil, func(b *treeBMC, e *exchange) bool {
		if hang.Swap(false) {
			b.mu.Unlock()
			defer b.mu.Lock()
			close(hanging)
			<-e.Context().Done()
		}
		return false
	})
	named := b.machine(t, unnamed.pool, object{keySystemID: "1"})
	requirePower(t, unnamed, drivers.PowerOff)
	hang.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	var first sync.WaitGroup
	first.Go(func() {
		_, err := unnamed.PowerState(ctx)
		assert.ErrorIs(t, err, context.Canceled)
	})
	<-hanging

	b.seen()
	for _, machine := range []*Machine{unnamed, named} {
		short, stop := context.WithTimeout(t.Context(), 30*time.Millisecond)
		_, err := machine.PowerState(short)
		stop()
		require.ErrorIs(t, err, drivers.ErrUnreachable)
	}
	require.Empty(t, b.seen())
	cancel()
	first.Wait()
	requirePower(t, named, drivers.PowerOff)
}
