package intake

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

// answering runs ask while it plays the conductor, and returns the BMC request that ask has queued.
func (s site) answering(node *model.Node, reply model.BMCReply, ask func()) model.BMCRequest {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ask()
	}()
	for {
		var pending *db.PendingBMCRequest
		s.inTx(func(tx *db.Tx) (err error) {
			if pending, err = tx.TakeBMCRequest(s.ctx, node.ID); pending == nil {
				return err
			}
			return tx.AnswerBMCRequest(s.ctx, pending.ID, reply)
		})
		if pending != nil {
			<-done
			return pending.Request
		}
		select {
		case <-done:
			s.t.Fatal("no BMC request was queued")
		case <-time.After(time.Millisecond):
		}
	}
}

func TestABMCRequestWaitsForItsReply(t *testing.T) {
	s := newSite(t)
	node := s.node(withBMC("https://192.0.2.1"))
	asked := s.answering(node, model.BMCReply{Device: "pxe", Persistent: true}, func() {
		device, persistent, err := s.BootDevice(s.ctx, node.ID, client)
		assert.Equal(t, []any{"pxe", true, nil}, []any{device, persistent, err})
	})
	assert.Equal(t, model.BMCRequest{Name: steps.RequestBootDevice, AskedBy: client.Actor}, asked)

	s.answering(node, model.BMCReply{Devices: []string{"disk"}}, func() {
		devices, err := s.BootDevices(s.ctx, node.ID, client)
		assert.Equal(t, []any{[]string{"disk"}, nil}, []any{devices, err})
	})

	refused := &model.Refusal{Kind: model.Unsupported, Text: "No floppy."}
	asked = s.answering(node, model.BMCReply{Refusal: refused}, func() {
		assert.Equal(t, refused, s.SetBootDevice(s.ctx, node.ID, "floppy", true, client))
	})
	want := model.BMCRequest{Name: steps.RequestSetBootDevice, AskedBy: client.Actor, Device: "floppy", Persistent: true}
	assert.Equal(t, want, asked)

	asked = s.answering(node, model.BMCReply{Result: obj{"state": "off"}}, func() {
		state, err := s.Indicator(s.ctx, node, "1", "system", client)
		assert.Equal(t, []any{obj{"state": "off"}, nil}, []any{state, err})
	})
	assert.Equal(t, obj{"id": "1", "component": "system"}, asked.Args)
}

func TestABMCRequestNeedsAnIdleNodeAndAConductor(t *testing.T) {
	s := newSite(t)
	_, err := s.BootDevices(s.ctx, s.node(busy).ID, client)
	s.expect(isBusy, err)
	_, err = s.Indicators(s.ctx, s.node(unserved, withBMC("https://192.0.2.1")), client)
	s.expect(isNotFound("No conductor serves"), err)
}

func TestTheFakesLightsNeedNoConductor(t *testing.T) {
	s := newSite(t)
	node := s.node(named("n"), unserved, busy)
	shown := func(result any, err error) string {
		require.NoError(t, err)
		encoded, err := json.Marshal(result)
		require.NoError(t, err)
		return string(encoded)
	}
	assert.JSONEq(t, `[
		{"name": "led-0@chassis", "component": "chassis", "readonly": true, "states": ["off", "on"]},
		{"name": "led@system", "component": "system", "readonly": false, "states": ["blinking", "off", "on"]}]`,
		shown(s.Indicators(s.ctx, node, client)))
	assert.JSONEq(t, `{"state": "on"}`, shown(s.Indicator(s.ctx, node, "led", "system", client)))
	_, err := s.Indicator(s.ctx, node, "led", "chassis", client)
	s.expect(isInvalid(`Node n has no indicator "led@chassis".`), err)
}
