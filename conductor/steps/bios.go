package steps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// biosFingerprint differs whenever a value changes, and is empty while the BMC shows none. What is pending
// is left out, since some BMCs drop that early in POST.
func biosFingerprint(state drivers.BIOSState) string {
	if len(state.Current) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, state.Current)))
}

func (r *Run) biosState(ctx context.Context) (drivers.BIOSValues, drivers.BIOSState, error) {
	want, err := plan.WantedBIOS(*r.step().Requested)
	machine, configErr := bmc[drivers.BIOS](r)
	if err := errors.Join(err, configErr); err != nil {
		return nil, drivers.BIOSState{}, err
	}
	state, err := machine.BIOSState(ctx)
	return want, state, err
}

// stageBIOS needs no stored intent: the BMC shows which values are pending, and the driver sends only the rest.
func (r *Run) stageBIOS(ctx context.Context) (Result, error) {
	if r.Node.Learned.PendingBIOSReset {
		if !r.step().AfterPOST { // The values that show now would be lost at the next boot.
			return done, fmt.Errorf("%w: the BIOS is to be reset", drivers.ErrPending)
		}
		r.notePendingBIOSReset(false)
	}
	want, state, err := r.biosState(ctx)
	if err != nil {
		return done, err
	}
	writeOnly := slices.ContainsFunc(state.WriteOnly, func(name string) bool {
		_, wanted := want[name]
		return wanted
	})
	staged := len(state.Unstaged(want)) == 0
	if staged && len(state.Unapplied(want)) == 0 && !writeOnly && r.Plan.Progress.Write == nil {
		return done, nil
	}
	machine, err := bmc[drivers.BIOS](r)
	if err != nil {
		return done, err
	}
	_, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the BIOS settings as pending", showTime: r.lateTaskTime(), taskTime: r.RetryTime,
		send: func() (acceptance, error) {
			receipt, err := machine.StageBIOS(ctx, want)
			return acceptance{shown: receipt.Task == "", task: receipt.Task}, err
		},
		// A password never shows, so without an answer it is sent again.
		shows: func() (bool, error) { return staged && (!writeOnly || r.Plan.Progress.Write.Accepted), nil },
	})
	if err != nil || result.Wait != nil {
		return result, err
	}
	r.Plan.Change = &model.BMCChange{Subject: plan.SubjectSettings}
	return expand(plan.Named(plan.StepConfirmBIOS)...), nil
}

func (r *Run) confirmBIOS(ctx context.Context) (Result, error) {
	if !r.Plan.Change.Rebooted {
		return r.rebootForChange(), nil
	}
	want, state, err := r.biosState(ctx)
	if err != nil {
		return done, err
	}
	unapplied := state.Unapplied(want)
	if len(unapplied) == 0 {
		return r.endChange(ctx)
	}
	limit := r.settleTime()
	if len(state.Unstaged(want)) > 0 {
		// A value that is no longer pending has been dropped, or is about to show.
		limit = min(limit, r.RetryTime)
	}
	advice := "The BMC accepted the values, and the machine was restarted. " + strings.Join(state.Messages, " ")
	return wait("the BIOS to apply "+strings.Join(unapplied, ", "), limit, changeRecheck,
		strings.TrimSpace(advice)), nil
}

// resetBIOS may ask twice after a lost answer, since nothing shows the request. That is harmless, because
// both requests come before the one reboot.
func (r *Run) resetBIOS(ctx context.Context) (Result, error) {
	machine, err := bmc[drivers.BIOS](r)
	if err != nil {
		return done, err
	}
	if r.Plan.Progress.Write == nil {
		if r.Plan.BeforePOST.Subject, err = r.look(ctx, plan.SubjectSettings); err != nil {
			return done, err
		}
	}
	_, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the reset of the BIOS", taskTime: r.lateTaskTime(),
		send: func() (acceptance, error) {
			receipt, err := machine.ResetBIOS(ctx)
			return acceptance{shown: receipt.Task == "", task: receipt.Task}, err
		},
	})
	if err != nil || result.Wait != nil {
		return result, err
	}
	r.notePendingBIOSReset(true)
	r.Plan.Change = &model.BMCChange{
		Subject: plan.SubjectSettings, Before: r.Plan.BeforePOST.Subject, Task: r.Plan.Progress.Write.Task,
	}
	return expand(plan.Named(plan.StepConfirmReset)...), nil
}

// confirmBIOSReset keeps the next step from seeing the old values, which a BMC may show for a while after POST.
func (r *Run) confirmBIOSReset(ctx context.Context) (Result, error) {
	change := r.Plan.Change
	if !change.Rebooted {
		return r.rebootForChange(), nil
	}
	r.notePendingBIOSReset(false)
	status, err := r.taskStatus(ctx, change.Task)
	if err != nil {
		return done, err
	}
	if status.State == drivers.TaskFailed {
		return done, r.taskFailure(ctx, status)
	}
	now, err := r.look(ctx, plan.SubjectSettings)
	if err != nil {
		return done, err
	}
	// The values stay the same if they were the factory's already.
	if (now == change.Before || now == "") && r.waited() < r.RetryTime {
		return wait("the BMC to show the factory settings", r.RetryTime+r.PowerTimeout, changeRecheck, ""), nil
	}
	return r.endChange(ctx)
}

func (r *Run) notePendingBIOSReset(pending bool) {
	r.edit(func(node *model.Node) { node.Learned.PendingBIOSReset = pending })
}
