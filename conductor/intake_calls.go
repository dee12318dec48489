package conductor

import (
	"context"
	"time"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

// callPatience outlasts a few requests to a slow BMC, and ends before the API's write timeout does.
const callPatience = 100 * time.Second

// BootDevice asks the BMC what the machine boots next. The device is empty if the BMC has no override.
func (in *Intake) BootDevice(ctx context.Context, nodeID int64, actor model.Actor) (device string, persistent bool, err error) {
	reply, err := in.call(ctx, nodeID, model.Call{Name: steps.CallBootDevice, AskedBy: actor})
	return reply.Device, reply.Persistent, err
}

// SetBootDevice tells the BMC what the machine is to boot.
func (in *Intake) SetBootDevice(ctx context.Context, nodeID int64, device string, persistent bool, actor model.Actor) error {
	_, err := in.call(ctx, nodeID, model.Call{Name: steps.CallSetBootDevice, AskedBy: actor, Device: device, Persistent: persistent})
	return err
}

// BootDevices asks the BMC what the machine can boot.
func (in *Intake) BootDevices(ctx context.Context, nodeID int64, actor model.Actor) ([]string, error) {
	reply, err := in.call(ctx, nodeID, model.Call{Name: steps.CallBootDevices, AskedBy: actor})
	return reply.Devices, err
}

// Ask makes one of the other calls of package steps, and returns the body of the API's answer.
func (in *Intake) Ask(ctx context.Context, nodeID int64, name string, args model.Object, actor model.Actor) (any, error) {
	reply, err := in.call(ctx, nodeID, model.Call{Name: name, AskedBy: actor, Args: args})
	return reply.Result, err
}

// call has a conductor make a call, and waits for its reply.
func (in *Intake) call(ctx context.Context, nodeID int64, call model.Call) (model.Reply, error) {
	var id int64
	err := in.withNode(ctx, nodeID, func(tx *db.Tx, node *model.Node) (err error) {
		if node.Busy {
			return refuseBusy(ctx, tx, node, model.Busy)
		}
		if err := in.requireInterface(ctx, tx, node, steps.Calls[call.Name].Interface); err != nil {
			return err
		}
		id, err = tx.PlaceCall(ctx, node.ID, call, callPatience)
		return err
	})
	if err != nil {
		return model.Reply{}, err
	}
	defer func() {
		dropping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = in.store.DropCall(dropping, id) // it expires by itself too
	}()

	giveUp := time.After(callPatience + time.Second)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		case <-giveUp:
			return model.Reply{}, model.Refuse(model.Unavailable, "No conductor answered within %s. The BMC may or may not have been asked.", callPatience)
		case <-time.After(pause):
		}
		switch reply, err := in.store.CallReply(ctx, id); {
		case err != nil:
			return model.Reply{}, err
		case reply != nil && reply.Refusal != nil:
			return model.Reply{}, reply.Refusal
		case reply != nil:
			return *reply, nil
		}
	}
}
