package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/budget"
	"unironic/internal/openfiles"
)

// bmcRequestTimeout outlasts a few requests to a slow BMC, and ends before the API's write timeout does.
const bmcRequestTimeout = 100 * time.Second

const maxReplyPause = 100 * time.Millisecond

// BootDevice asks the BMC what the machine boots next. The device is empty if the BMC has no override.
func (in *Intake) BootDevice(
	ctx context.Context, nodeID int64, caller model.Caller,
) (device string, persistent bool, err error) {
	reply, err := in.awaitReply(ctx, nodeID, caller, model.BMCRequest{Name: steps.RequestBootDevice})
	return reply.Device, reply.Persistent, err
}

// SetBootDevice tells the BMC what the machine is to boot.
func (in *Intake) SetBootDevice(
	ctx context.Context, nodeID int64, device string, persistent bool, caller model.Caller,
) error {
	_, err := in.awaitReply(ctx, nodeID, caller, model.BMCRequest{
		Name: steps.RequestSetBootDevice, Device: device, Persistent: persistent,
	})
	return err
}

// BootDevices asks the BMC what the machine can boot.
func (in *Intake) BootDevices(ctx context.Context, nodeID int64, caller model.Caller) ([]string, error) {
	reply, err := in.awaitReply(ctx, nodeID, caller, model.BMCRequest{Name: steps.RequestBootDevices})
	return reply.Devices, err
}

// AskBMC makes one of the other BMC requests of package steps, and returns the body of the API's answer.
func (in *Intake) AskBMC(
	ctx context.Context, nodeID int64, name string, args model.Object, caller model.Caller,
) (any, error) {
	reply, err := in.awaitReply(ctx, nodeID, caller, model.BMCRequest{Name: name, Args: args})
	return reply.Result, err
}

// ErrNotQueued goes with an Unavailable refusal of a BMC request that is sure not to run.
var ErrNotQueued = errors.New("the BMC request was not queued")

// awaitReply queues a BMC request for a conductor, and waits for its reply.
func (in *Intake) awaitReply(
	ctx context.Context, nodeID int64, caller model.Caller, request model.BMCRequest,
) (model.BMCReply, error) {
	request.AskedBy = caller.Actor
	if !openfiles.MayLinger(ctx) {
		return model.BMCReply{}, model.Refuse(model.Unavailable, "This process's limit on open files leaves no room "+
			"for another request that waits for a BMC. The BMC was not asked. Try again later.")
	}
	var id int64
	var sight model.Sight
	err := in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) (err error) {
		sight = node.SeenBy(caller.Rights)
		if node.Busy {
			return refuseBusy(ctx, tx, caller, node, model.Busy)
		}
		if err := in.requireInterface(ctx, tx, node, steps.BMCRequests[request.Name].Interface); err != nil {
			return err
		}
		id, err = tx.QueueBMCRequest(ctx, node.ID, request, bmcRequestTimeout)
		return err
	})
	if id == 0 && model.Refused(err, model.Unavailable) {
		return model.BMCReply{}, fmt.Errorf("%w: %w", ErrNotQueued, err)
	} else if err != nil {
		return model.BMCReply{}, err
	}
	budget.From(ctx).Release() // The conductor may need it for the same node.
	defer func() {
		dropping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = in.store.DropBMCRequest(dropping, id) // If this fails, the request expires.
	}()

	giveUp := time.After(bmcRequestTimeout + time.Second)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, maxReplyPause) {
		select {
		case <-ctx.Done():
			return model.BMCReply{}, ctx.Err()
		case <-giveUp:
			return model.BMCReply{}, model.Refuse(model.Unavailable,
				"No conductor answered within %s. The BMC may or may not have been asked.", bmcRequestTimeout)
		case <-time.After(pause):
		}
		switch reply, err := in.store.BMCReply(ctx, id); {
		case err != nil:
			return model.BMCReply{}, err
		case reply != nil && reply.Refusal != nil:
			return model.BMCReply{}, model.Refuse(reply.Refusal.Kind, "%s", sight.Text(reply.Refusal.Text))
		case reply != nil:
			return *reply, nil
		}
		if pause == maxReplyPause {
			if err := in.requireAnswerer(ctx, id, request); err != nil {
				return model.BMCReply{}, err
			}
		}
	}
}

// requireAnswerer withdraws and refuses a request that no conductor is left to answer.
func (in *Intake) requireAnswerer(ctx context.Context, id int64, request model.BMCRequest) error {
	withdrawn, taken, err := in.store.WithdrawUnserved(ctx, id)
	if err != nil || !withdrawn {
		return err
	}
	outcome := "Nothing was changed."
	if taken && steps.BMCRequests[request.Name].Describe != nil {
		outcome = "The BMC may or may not have carried it out."
	}
	return model.Refuse(model.Unavailable,
		"The last conductor of the node's group stopped before it had answered the request. %s", outcome)
}
