package intake

import (
	"context"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

// Retry asks again for the servicing or the manual cleaning that a node has failed at, with the same steps.
func (in *Intake) Retry(ctx context.Context, node *model.Node, caller model.Caller) error {
	failed, err := in.store.FailedRequest(ctx, node)
	switch {
	case err != nil:
		return err
	case failed == nil:
		return invalid("Node %s is in state %q, and has no failed servicing or manual cleaning whose steps were kept.",
			node.Label(), node.State)
	case !failed.OpenTo(caller.Rights, node.Holders()):
		return model.Refuse(model.Forbidden, "User %s may not repeat a request that their project did not make.", caller.User)
	}
	request := ProvisionRequest{
		Verb: string(lifecycle.Service), RequestedSteps: failed.Steps, DisableRamdisk: failed.DisableRamdisk,
		CopiedFrom: failed.Runbook,
	}
	if node.State == model.CleanFailed {
		// A cleaning starts from manageable, where the steps are no longer kept. So refuse what can be refused first.
		request.Verb = string(lifecycle.Clean)
		if node.Maintenance {
			return refuseInMaintenance(caller, node, lifecycle.Clean)
		}
		if err := checkStepReach(caller, failed.Steps); err != nil {
			return err
		}
		if err := in.Provision(ctx, node.ID, ProvisionRequest{Verb: string(lifecycle.Manage)}, caller); err != nil {
			return err
		}
	}
	return in.Provision(ctx, node.ID, request, caller)
}
