package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/pxe"
)

// retriedOperations are those in which Ironic retries a network boot.
var retriedOperations = []model.Operation{model.OpDeploy, model.OpClean, model.OpRescue}

// orRetryBoot returns the wait for an agent that has not called, or the steps that boot its machine again.
func (r *Run) orRetryBoot(ctx context.Context, boot *model.Boot, record pxe.Record, waiting Result) (Result, error) {
	step, progress, now := r.step(), &r.Plan.Progress, r.Store.Now()
	var retry model.BootRetry
	if step.Retry != nil {
		retry = *step.Retry
		// As in Ironic, all the tries share one timeout.
		if retry.Waited > 0 {
			progress.Deadline, step.Retry.Waited = now.Add(waiting.Wait.Limit-retry.Waited), 0
		}
		if retry.Count > 0 {
			waiting.Wait.Advice += fmt.Sprintf(" The machine was booted %d times.", retry.Count+1)
		}
	}
	// This POST may be the one that writes firmware.
	if step.Name == plan.StepWaitForIdleAgent || r.Plan.Change != nil || plan.Uninterruptible(r.Plan) {
		return waiting, nil
	}
	// Only a BMC can restart a machine that has no agent. An inspection may be waiting for one that runs.
	if !r.hasRealPower() || boot.Agent.URL != "" {
		return waiting, nil
	}

	cause, err := r.whyLost(ctx, boot, record, awaitingAgent)
	retry = model.BootRetry{Count: retry.Count + 1, Cause: cause, Lost: true, AfterLookup: hasLookedUp(boot)}
	if cause == "" {
		left := progress.Deadline.Sub(now)
		if err != nil || left <= 0 || !r.retriesOnTime(boot, record) {
			return waiting, err
		}
		if dueIn, err := r.retryDueIn(ctx); dueIn > 0 || err != nil {
			waiting.Wait.Recheck = min(waiting.Wait.Recheck, dueIn)
			return waiting, err
		}
		milestone, _ := furthest(boot)
		retry.Lost, retry.Waited = false, waiting.Wait.Limit-left
		retry.Cause = fmt.Sprintf("No agent called within %s (--boot-retry-time); the last thing seen was that %s.",
			r.BootRetryTime, milestone)
	}
	again := *step
	again.Retry = &model.BootRetry{Count: retry.Count, Waited: retry.Waited}
	steps := []model.Step{{Name: plan.StepRetryBoot, Retry: &retry}, again}
	if r.Node.Learned.InstanceDown { // A boot that failed may have gone on to the instance's disk.
		steps = append(plan.Named(plan.StepStopInstance), steps...)
	}
	return expand(steps...), nil
}

func (r *Run) retriesOnTime(boot *model.Boot, record pxe.Record) bool {
	return r.BootRetryTime > 0 && record.Method.Network() && boot.RunsAgent && !hasLookedUp(boot) &&
		slices.Contains(retriedOperations, r.Plan.Operation)
}

// retryDueIn counts from the start of the wait, or from a client's power action during it.
func (r *Run) retryDueIn(ctx context.Context) (time.Duration, error) {
	began := cmp.Or(r.Plan.Progress.StartedAt, r.Plan.Progress.Since)
	if dueIn := r.BootRetryTime - r.since(began); dueIn > 0 {
		return dueIn, nil
	}
	waited, err := r.uptimeSince(ctx, began, model.RoleConductor, model.RoleAPI, model.RoleBoot)
	return r.BootRetryTime - waited, err
}

func hasLookedUp(boot *model.Boot) bool {
	_, seen := reachedAt(boot, model.MilestoneLookup)
	return seen || (boot.Token != "" && !boot.TokenInISO)
}

// retryBoot switches the machine off and boots it again, unless its agent has called since that was decided.
func (r *Run) retryBoot(ctx context.Context) (Result, error) {
	retry, progress := r.step().Retry, r.Plan.Progress
	if progress.AskedAt.IsZero() && progress.Write == nil {
		// After a crash, the machine may be off already.
		state, err := r.ReadPower(ctx)
		if err != nil {
			return done, err
		}
		if called, err := r.agentHasCalled(ctx, retry); err != nil || (called && state != model.PowerOff) {
			return done, err
		}
	}
	if result, err := r.powerOff(ctx); err != nil || result.Wait != nil {
		return result, err
	}
	if retry.Lost {
		return expand(r.prepareAgain(true, retry.Cause)...), nil
	}
	r.warn("boot_retried", retry.Cause+" The machine is restarted, to try its network boot again.")
	return expand(plan.Named(plan.StepSetBootDevice, plan.StepStartMachine)...), nil
}

func (r *Run) agentHasCalled(ctx context.Context, retry *model.BootRetry) (bool, error) {
	boot, _, err := r.currentBoot(ctx)
	if err != nil {
		return false, err
	}
	report, err := r.Store.Report(ctx)
	return boot.Agent.URL != "" || report != nil || (hasLookedUp(boot) && !retry.AfterLookup), err
}
