package intake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// ProvisionRequest is a provision verb with its arguments.
type ProvisionRequest struct {
	// Verb is the request's target. Deploy and undeploy must be spelled "active" and "deleted".
	Verb string
	// RequestedSteps are the clean, deploy or service steps.
	RequestedSteps []model.RequestedStep
	// ConfigDrive is nil, a string (a URL or base64) or a model.Object to build one from.
	ConfigDrive    any
	DisableRamdisk bool
	RescuePassword string
	// Runbook, if set, takes the place of RequestedSteps and DisableRamdisk. The node needs one of its traits.
	Runbook *model.Runbook
	// CopiedFrom names the runbook that RequestedSteps once came from, for the history.
	CopiedFrom string
	// ThenProvide has a cleaning that succeeds go straight on to provide the node.
	ThenProvide bool
	// ArgumentErr is what is wrong with the arguments, if anything. As in Ironic, it is reported only if the verb
	// fits the node's state.
	ArgumentErr error
	// StateErrs holds a refusal for each state in which this client may not use the verb, though others may.
	StateErrs map[model.State]error
}

// Provision accepts a verb. The node has left its state by the time it returns.
func (in *Intake) Provision(ctx context.Context, nodeID int64, request ProvisionRequest, caller model.Caller) error {
	verb := lifecycle.Event(request.Verb)
	if err := checkStepReach(caller, request.RequestedSteps); err != nil {
		return err
	}
	// A large config drive takes time, so it is built before the node is locked. Its error comes after the verb's.
	configDrive, configDriveErr := in.storableConfigDrive(ctx, nodeID, request.ConfigDrive)
	rescueInfo, rescueErr := plan.RescueInfo(request.RescuePassword) // So does hashing a password.
	ports, err := in.portsFor(ctx, nodeID, verb)
	if err != nil {
		return err
	}
	if verb == lifecycle.Abort || verb == lifecycle.Undeploy {
		if err := in.offerToConductors(ctx, nodeID); err != nil {
			return err
		}
	}
	prepared := preparedRequest{ports, configDrive, rescueInfo, cmp.Or(configDriveErr, rescueErr)}
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		return in.provision(ctx, tx, node, request, prepared, caller)
	})
}

// preparedRequest is what is worked out before the node is locked.
type preparedRequest struct {
	ports       []*model.Port
	configDrive string
	rescueInfo  model.Object
	err         error
}

func (in *Intake) provision(
	ctx context.Context, tx *db.Tx, node *model.Node, request ProvisionRequest, prepared preparedRequest,
	caller model.Caller,
) error {
	verb := lifecycle.Event(request.Verb)
	if request.Runbook != nil { // Its steps were judged when it was written.
		request.RequestedSteps = plan.RunbookSteps(request.Runbook)
		request.DisableRamdisk, request.CopiedFrom = request.Runbook.DisableRamdisk, request.Runbook.Name
	}
	if err := in.requireOwnParent(ctx, tx, caller, node); err != nil {
		return err
	}
	if gaveUp, err := giveUpIfStuck(ctx, tx, node, request, caller); err != nil || gaveUp && verb == lifecycle.Abort {
		return err
	}
	if err := checkVerb(ctx, tx, caller, node, request); err != nil {
		return err
	}
	if prepared.err != nil {
		return prepared.err
	}
	if verb == lifecycle.Abort || verb == lifecycle.Undeploy || verb == lifecycle.Unhold {
		return in.redirect(ctx, tx, node, verb, caller)
	}
	if err := in.checkChildSteps(ctx, tx, caller, node, request.RequestedSteps); err != nil {
		return err
	}
	arguments := plan.Arguments{
		RequestedSteps: request.RequestedSteps, DisableRamdisk: request.DisableRamdisk,
		RescuePassword: request.RescuePassword,
	}
	if verb == lifecycle.Deploy || verb == lifecycle.Rebuild {
		if err := requireOwnInstance(caller, node); err != nil {
			return err
		}
		templated, err := templateSteps(ctx, tx, node)
		if err != nil {
			return err
		}
		arguments.RequestedSteps = slices.Concat(templated, request.RequestedSteps)
	}
	policy, err := tx.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return err
	}
	work, err := in.settings.Under(policy).PlanFor(request.Verb, node, prepared.ports, arguments)
	if err != nil {
		return err
	}
	if work != nil {
		work.Runbook = request.CopiedFrom
	}
	if err := refuseDuplicateInUse(ctx, tx, node, work); err != nil {
		return err
	}
	if work != nil && work.Operation == model.OpDeploy {
		if err := transition.KeepConfigDrive(ctx, tx, node, request.ConfigDrive != nil, prepared.configDrive); err != nil {
			return err
		}
	}
	if verb == lifecycle.Deploy {
		in.leaseToInstance(node)
	}
	if prepared.rescueInfo != nil {
		node.InstanceInfo = model.CloneObject(node.InstanceInfo)
		maps.Copy(node.InstanceInfo, prepared.rescueInfo)
	}
	if work != nil && (work.Operation == model.OpDeploy || work.Operation == model.OpAdopt) {
		transition.NoteImage(node, work.Operation)
	}
	if err := transition.Begin(ctx, tx, node, verb, work, caller.Actor); err != nil || work == nil {
		return err
	}
	plan.NoteBMCSteps(work)
	work.ThenProvide = request.ThenProvide
	return tx.TakeOver(node.ID, work)
}

func (in *Intake) portsFor(ctx context.Context, nodeID int64, verb lifecycle.Event) ([]*model.Port, error) {
	switch verb {
	case lifecycle.Manage, lifecycle.Adopt, lifecycle.Abort, lifecycle.Undeploy:
		return nil, nil
	}
	return in.store.PortsOfNode(ctx, nodeID)
}

// checkVerb makes Ironic's checks, in Ironic's order.
func checkVerb(ctx context.Context, tx *db.Tx, caller model.Caller, node *model.Node, request ProvisionRequest) error {
	verb := lifecycle.Event(request.Verb)
	if node.Maintenance && (verb == lifecycle.Deploy || verb == lifecycle.Rebuild) {
		return refuseInMaintenance(caller, node, verb)
	}
	if !slices.Contains(lifecycle.Verbs(node.State), verb) {
		if node.Busy {
			return refuseBusy(ctx, tx, caller, node, model.Conflict)
		}
		return invalid("The requested action %q cannot be performed on node %s while it is in state %q, "+
			"which allows %q. Why it is in that state: %s",
			verb, node.Label(), node.State, lifecycle.Verbs(node.State), node.SeenBy(caller.Rights).StateCause(node.StateCause).Text)
	}
	if err := cmp.Or(request.ArgumentErr, request.StateErrs[node.State]); err != nil {
		return err
	}
	if request.Runbook != nil {
		if err := plan.CheckRunbook(request.Runbook, node, false); err != nil {
			return err
		}
	}
	barredInMaintenance := []lifecycle.Event{lifecycle.Clean, lifecycle.Service, lifecycle.Rescue, lifecycle.Unrescue}
	switch {
	case node.Busy:
		return refuseBusy(ctx, tx, caller, node, model.Busy)
	case node.Maintenance && slices.Contains(barredInMaintenance, verb),
		node.Fault == model.StaleRecord && verb != lifecycle.Manage && verb != lifecycle.Adopt:
		return refuseInMaintenance(caller, node, verb)
	case node.Maintenance && verb == lifecycle.Abort && node.State == model.ServiceFailed:
		return conflict("%v", refuseInMaintenance(caller, node, verb))
	case node.Protected && (verb == lifecycle.Undeploy || verb == lifecycle.Rebuild):
		return refuseProtected(node)
	case node.Retired && verb == lifecycle.Provide:
		return invalid("Node %s is retired and cannot be provided. %s", node.Label(),
			transition.QuoteReason(node.RetiredReason))
	}
	return cmp.Or(transition.RequireConductor(ctx, tx, node.ConductorGroup, model.NotFound), requireReadable(node))
}

func refuseInMaintenance(caller model.Caller, node *model.Node, verb lifecycle.Event) error {
	cause := node.SeenBy(caller.Rights).MaintenanceCause(*node.MaintenanceCause)
	return invalid("The requested action %q cannot be performed on node %s because it is in maintenance: %s [%s]",
		verb, node.Label(), cause.Text, cause.Actor)
}

// refuseDuplicateInUse answers at once what the plan's first step would find out from the BMC.
func refuseDuplicateInUse(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan) error {
	if work == nil || !plan.Guarded(work) {
		return nil
	}
	if err := transition.CheckNoDuplicateInUse(ctx, tx, node, nil); model.Refused(err, model.Conflict) {
		// Not a 409, which clients would retry without end.
		return invalid("Node %s was not touched: %v", node.Label(), err)
	} else if err != nil {
		return err
	}
	return nil
}

// redirect handles abort, undeploy and unhold, which may find a plan under way.
func (in *Intake) redirect(
	ctx context.Context, tx *db.Tx, node *model.Node, verb lifecycle.Event, caller model.Caller,
) error {
	if verb == lifecycle.Undeploy {
		policy, err := tx.ConductorPolicy(ctx, node.ConductorGroup)
		if err != nil {
			return err
		}
		if err := in.settings.Under(policy).Validate("power", node, nil); err != nil {
			return invalid("Node %s cannot be undeployed: %v", node.Label(), err)
		}
	}
	work, err := planToChange(ctx, tx, node)
	switch {
	case err != nil:
		return err
	case verb == lifecycle.Unhold:
		err = transition.Unhold(ctx, tx, node, work, caller.Actor)
	case work != nil && plan.Uninterruptible(work):
		err = interruptLater(ctx, tx, node, work, model.Interrupt{Verb: string(verb), AskedBy: caller.Actor})
	default:
		work, err = transition.Interrupt(ctx, tx, node, work, model.Interrupt{Verb: string(verb), AskedBy: caller.Actor})
	}
	if err != nil {
		return err
	}
	return tx.TakeOver(node.ID, work)
}

// interruptLater notes an abort or undeploy in a plan whose current step must not be cut off.
func interruptLater(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, request model.Interrupt) error {
	if work.Interrupt != nil && work.Interrupt.Verb == request.Verb {
		return nil
	}
	work.Interrupt = &request
	transition.ShowRequestedStep(node, work)
	reason := request.AskedBy.Because("interrupt_deferred", fmt.Sprintf(
		"A client asked for %q. It takes effect after %s, which must not be cut off.", request.Verb,
		work.Current().Requested))
	if err := tx.SaveNode(ctx, node, reason); err != nil {
		return err
	}
	return tx.Record(ctx, node, db.EventProvisioning, reason)
}

func (in *Intake) storableConfigDrive(ctx context.Context, nodeID int64, given any) (string, error) {
	if given == nil {
		return "", nil
	}
	node, err := in.store.NodeByID(ctx, nodeID)
	if err != nil {
		return "", err
	}
	return plan.StorableConfigDrive(node, given)
}
