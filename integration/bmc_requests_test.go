package integration

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// holdRequest sends a request, and returns once the BMC holds the first matching call for as long as its caller waits.
// The counter is of all such calls.
func (h *host) holdRequest(method, path string, body any, matches func(sim.Call) bool) (<-chan answer, *atomic.Int32) {
	answered, reached, calls := make(chan answer, 1), make(chan struct{}), new(atomic.Int32)
	h.Intercept(func(call sim.Call) sim.Verdict {
		if !anyBMCCall(call) || !matches(call) || calls.Add(1) > 1 {
			return sim.Proceed
		}
		close(reached)
		<-call.Gone
		return sim.Drop
	})
	go func() {
		got, err := h.try(method, h.path(path), body)
		assert.NoError(h.t, err)
		answered <- got
	}()
	await.Receive(h.t, reached)
	return answered, calls
}

// The timeout of a BMC request has words of its own, so each answer here shows that it did not come from that.
func TestABMCRequestThatIsCutOffIsAnswered(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, append(endlessBMCCalls, "--power-sync-interval", "1h")...)
	s.front().start()
	conductor := s.conductor("one").start()
	reader, writer := s.runningHost(), s.runningHost()
	isRead := func(call sim.Call) bool { return call.Method == "GET" && strings.Contains(call.Path, "Systems/") }
	isNMI := func(call sim.Call) bool { return call.Command == "Nmi" }

	cutOff := func(readStatus int, cut func()) {
		t.Helper()
		read, _ := reader.holdRequest("GET", "/management/boot_device", nil, isRead)
		written, sent := writer.holdRequest("PUT", "/management/inject_nmi", object{}, isNMI)
		cut()
		got := await.Receive(t, read)
		assert.Equal(t, readStatus, got.status, "%s", got.body)
		assert.NotContains(t, string(got.body), "No conductor answered")
		got = await.Receive(t, written)
		assert.Equal(t, 503, got.status)
		assert.Contains(t, got.fault(), "may or may not have carried it out")
		assert.EqualValues(t, 1, sent.Load())
	}
	cutOff(200, func() {
		reader.power("power off")
		writer.power("rebooting")
	})
	cutOff(200, func() {
		next := s.conductor("two").start()
		conductor.stop()
		conductor = next
	})
	cutOff(200, func() {
		next := s.conductor("three").start()
		conductor.kill()
		s.sql(`UPDATE conductors SET expires_at = least(expires_at, now()) WHERE name = 'two'`)
		conductor = next
	})
	cutOff(503, conductor.stop)
}
