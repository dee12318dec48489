package conductor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

const (
	// pollTimeout is a backstop: each request has its own timeout.
	pollTimeout = 15 * time.Minute
	// pollsToFault is how many polls in a row must fail to make a power failure.
	pollsToFault = 3
	// Each poll whose credentials are refused doubles the interval, up to maxRefusedDoublings times.
	maxRefusedDoublings = 4
)

// poll reads a node's power once, and leaves the machine alone.
func (r *runner) poll(ctx context.Context) error {
	interval := r.holder.PowerSyncInterval
	// Whoever looks into a stale record needs the machine's power.
	polled := !r.node.Maintenance || r.node.Fault == model.PowerFailure || r.node.Fault == model.StaleRecord
	usable := plan.AwaitedPassword(r.node) == nil && len(r.node.UnreadableFields()) == 0
	// A plan's end brings the poll forward for the log alone, since a BMC's power state may still lag then.
	request := r.node.Learned.LogRequest
	early := polled && request.Untried() && r.lease.PollFailures == 0 && r.node.Fault != model.PowerFailure
	// A failed cleaning or servicing sets maintenance, and its log is wanted all the same.
	if faulted := !polled && r.node.Fault != model.NoFault; usable && (early || faulted && request.Due()) {
		if err := r.readHardwareLog(ctx); err != nil {
			return err
		}
		return r.store().PutOffPoll(ctx, r.lease, interval)
	}
	if len(r.node.UnreadableFields()) > 0 {
		if err := r.store().Suspect(ctx, r.node.ID); err != nil {
			return err
		}
	}
	if !polled || !usable {
		r.newRun().ResolveOnce(ctx)
		return r.store().EndPoll(ctx, r.lease, 0, interval)
	}
	if err := r.confirmRecord(ctx); err != nil {
		return err
	}
	run := r.newRun()
	tried := r.talk(ctx, pollTimeout, func(ctx context.Context) error {
		if _, err := run.ReadPower(ctx); err != nil {
			run.ResolveOnce(ctx)
			return err
		}
		run.IdentifyOnce(ctx)
		if err := run.WatchInstanceBoot(ctx); err != nil {
			r.log(zerolog.WarnLevel).Err(err).Msg("could not check whether the instance has booted")
		}
		return nil
	})
	pollErr := tried.err
	if stop := r.reasonToStop(ctx, pollErr); stop != nil {
		return stop
	}
	if tried.ours != nil {
		r.log(zerolog.WarnLevel).Err(tried.ours).Msg("could not poll the node; that does not count against its BMC")
		return r.store().EndPoll(ctx, r.lease, r.lease.PollFailures, interval)
	}
	var err error
	failures := 0
	if r.lease.PollRefused = errors.Is(pollErr, drivers.ErrCredentials); pollErr != nil {
		failures = r.lease.PollFailures + 1
		if r.lease.PollRefused {
			interval <<= min(failures, maxRefusedDoublings)
		}
		err = r.pollFailed(ctx, pollErr, failures)
	} else if r.changesNode(run.Effects) {
		var surprise bool
		err = r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
			r.node = node
			surprise, err = r.recordPoll(ctx, tx, node, run.Effects)
			return err
		})
		if surprise && err == nil {
			r.holder.Observer.PowerSurprise(run.Effects.Power)
		}
	}
	if err == nil && pollErr == nil && r.node.Learned.LogRequest.Due() && !r.node.Busy {
		err = r.readHardwareLog(ctx)
	}
	if err != nil {
		return err
	}
	return r.store().EndPoll(ctx, r.lease, failures, interval)
}

// readHardwareLog runs under a poll's lease, so any request cuts it off. The node's request for the log then stays.
func (r *runner) readHardwareLog(ctx context.Context) error {
	run := r.newRun()
	err := r.withTimeoutAndRecover(ctx, pollTimeout, run.ReadHardwareLog)
	if stop := r.reasonToStop(ctx, err); stop != nil {
		return stop
	}
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		if err != nil {
			r.log(zerolog.WarnLevel).Err(err).Msg("gave up reading the hardware log")
			node.Learned.LogRequest = model.LogRequest{}
		}
		return r.applyEffects(ctx, tx, node, run.Effects, model.Reason{})
	})
}

// changesNode is false for most good polls, which then need no transaction of their own.
func (r *runner) changesNode(effects steps.Effects) bool {
	powerChanged := effects.Power != model.PowerUnknown && effects.Power != r.node.Power
	return powerChanged || r.node.Fault == model.PowerFailure || transition.AwaitsBMC(r.node) ||
		effects.Health != nil || len(effects.Warnings)+len(effects.Edits) > 0
}

func lastKnownPower(node *model.Node) model.Power {
	return cmp.Or(node.Power, node.Learned.PowerBeforeOutage)
}

func isSurprise(node *model.Node, found model.Power) bool {
	known := lastKnownPower(node)
	return known != model.PowerUnknown && found != model.PowerUnknown && found != known
}

func (r *runner) recordPoll(
	ctx context.Context, tx *db.Tx, node *model.Node, effects steps.Effects,
) (surprise bool, err error) {
	recorded, surprise := lastKnownPower(node), isSurprise(node, effects.Power)
	reason := r.actor().Because("power_observed", "A poll of the BMC found it so.")
	if surprise {
		found := "A poll of the BMC found it so."
		if node.Power == model.PowerUnknown {
			found = fmt.Sprintf("The BMC answers again, and reports %s; before its outage it reported %s.",
				effects.Power, recorded)
		}
		reason = r.actor().Because("power_surprise", found+" No request to this service did that: "+
			"look to the operating system, the BMC's own log or the power supply.").As(model.Warning)
		// An idle agent went down with its machine.
		effects.EndBoot = node.Agent.URL != ""
		cause, err := transition.FollowsParent(ctx, tx, node, effects.Power)
		if err != nil {
			return false, err
		} else if cause != "" {
			surprise, reason = false, r.actor().Because("power_followed_parent", found+" "+cause)
		}
	}
	if err := r.applyEffects(ctx, tx, node, effects, reason); err != nil {
		return false, err
	}
	if !surprise || !r.holder.RestorePower || node.Maintenance || (node.DisablePowerOff && recorded == model.PowerOff) {
		return surprise, nil
	}
	work, _, _ := plan.Power(node, recorded, 0)
	work.AskedBy = r.actor()
	reason = r.actor().Because("power_restored",
		fmt.Sprintf("--restore-power is set, so the machine is put back to %s.", recorded))
	return true, transition.StartWithoutMove(ctx, tx, node, work, recorded, reason)
}

func (r *runner) pollFailed(ctx context.Context, cause error, failures int) error {
	if r.node.Maintenance {
		return nil
	}
	r.log(zerolog.WarnLevel).Err(cause).Int("failures", failures).Msg("could not read the power state")
	if failures < pollsToFault {
		return nil
	}
	text := fmt.Sprintf("%s %d times in a row: %s. This maintenance lifts by itself once the BMC answers. "+
		"If the machine is gone for good, delete the node. Under metal3, detach the host and then delete it; "+
		"with an operator that cannot detach, as in OpenShift 4.6, delete the host and then delete the node.",
		transition.PowerFaultPrefix, failures, strings.TrimRight(cause.Error(), ". "))
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		if node.Maintenance {
			return nil
		}
		node.Maintenance, node.Fault, node.MaintenanceReason = true, model.PowerFailure, &text
		node.Power, node.Learned.PowerBeforeOutage = model.PowerUnknown, lastKnownPower(node)
		// An earlier error is kept: it tells more, and lifting the fault would clear it.
		if node.LastError == "" {
			node.LastError = text
		}
		reason := r.actor().Because("power_failure", text).As(model.Failure)
		reason.Problem, _ = steps.Classify(cause)
		return tx.SaveNode(ctx, node, reason)
	})
}
