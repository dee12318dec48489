package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/health"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const powerRecheck = 5 * time.Second

func (r *Run) powerOn(ctx context.Context) (Result, error) {
	return r.switchPower(ctx, model.PowerOn, drivers.SwitchOn, r.PowerTimeout)
}

// powerOff skips a machine that must never be off. startMachine restarts such a machine instead.
func (r *Run) powerOff(ctx context.Context) (Result, error) {
	if r.staysOn() {
		return done, nil
	}
	return r.switchPower(ctx, model.PowerOff, drivers.SwitchOff, r.PowerTimeout)
}

func (r *Run) staysOn() bool { return r.Node.DisablePowerOff || plan.UsesAgentPower(r.Node) }

func (r *Run) shutDown(ctx context.Context) (Result, error) {
	return r.switchPower(ctx, model.PowerOff, drivers.ShutDown, r.SoftPowerTimeout)
}

// shutDownInstance presses the power button. The next step cuts the power if that was not enough.
func (r *Run) shutDownInstance(ctx context.Context) (Result, error) {
	justStarted := slices.ContainsFunc(r.Plan.Steps[:r.Plan.Next], func(step model.Step) bool {
		return step.Name == plan.StepStartMachine || step.Name == plan.StepPowerOn
	})
	if agentRuns := r.Node.Agent.URL != ""; agentRuns || r.staysOn() {
		return done, nil
	}
	state, err := r.ReadPower(ctx)
	if err != nil || state == model.PowerOff {
		return done, err
	}
	if r.Plan.Progress.AskedAt.IsZero() {
		if result, err := r.switchRelatives(ctx, model.PowerOff); err != nil || result.Wait != nil {
			return result, err
		}
	}
	limit := r.SoftPowerTimeout
	if r.Plan.Operation == model.OpRescue { // The instance may well hang: that is what a rescue is for.
		limit = min(limit, r.PowerTimeout)
	}
	if r.waited() > limit {
		r.warn("shutdown_forced", fmt.Sprintf("The instance did not shut down within %s, so its power is cut.", limit))
		return done, nil
	}
	// A second press can cancel a shutdown. It is risked only for an instance that this plan has started, which may
	// have missed the first during POST.
	last := r.Plan.Progress.Write
	if last == nil || !last.Accepted || (justStarted && r.since(last.At) > r.RetryTime) {
		if refusal := r.pressPowerButton(ctx); refusal != nil {
			r.warn("shutdown_forced",
				fmt.Sprintf("The instance could not be asked to shut down, so its power is cut: %v.", refusal))
			return done, nil
		}
	}
	return wait("the instance to shut down", limit+r.PowerTimeout, powerRecheck, ""), nil
}

// pressPowerButton returns only a final refusal. After any other failure the shutdown's own timeout decides.
func (r *Run) pressPowerButton(ctx context.Context) error {
	if r.unansweredLately() == nil { // Otherwise the last press may yet take effect.
		err := r.askPower(ctx, drivers.ShutDown)
		if err == nil {
			r.Plan.Progress.Write = &model.Write{At: r.Store.Now(), Accepted: true}
		} else if !Retryable(r.noteFailedWrite(err)) {
			return err
		}
	}
	return nil
}

// switchPower asks for a power state once, and waits until the BMC reports it.
func (r *Run) switchPower(
	ctx context.Context, want model.Power, action drivers.PowerAction, usualLimit time.Duration,
) (Result, error) {
	progress := &r.Plan.Progress
	state, err := r.ReadPower(ctx)
	// Some BMCs answer with errors for as long as a POST lasts.
	starting := want == model.PowerOn && !progress.AskedAt.IsZero() && r.since(progress.AskedAt) < r.limit(usualLimit)/2
	if err != nil && (!starting || !deviceMayRecover(err)) {
		return done, err
	}
	if state != want && progress.AskedAt.IsZero() {
		if err := r.unansweredLately(); err != nil {
			return done, err
		}
		if first := r.rearmBootDevice(); want == model.PowerOn && first != nil {
			return expand(first...), nil
		}
		if result, err := r.switchRelatives(ctx, want); err != nil || result.Wait != nil {
			return result, err
		}
		if err := r.askPower(ctx, action); err != nil {
			return done, r.noteFailedWrite(err)
		}
		progress.AskedAt = r.Store.Now()
		if state, err = r.ReadPower(ctx); err != nil {
			return done, err
		}
	}
	if state == want {
		r.Effects.ForgetAgent = want == model.PowerOff
		return done, nil
	}
	advice := "It accepted the request. Look at the BMC's own log, or try again."
	if action == drivers.ShutDown {
		advice = `The operating system may ignore the power button; "power off" does not depend on it.`
	}
	what := fmt.Sprintf("the BMC%s to report %s", r.atAddress(), want)
	return wait(what, r.limit(usualLimit), powerRecheck, advice), nil
}

func (r *Run) atAddress() string {
	if identities := plan.ConfiguredIdentities(r.Node); len(identities) > 0 {
		return " at " + identities[0]
	}
	return ""
}

func (r *Run) restart(ctx context.Context) (Result, error) { return r.reset(ctx, drivers.Restart) }

func (r *Run) softRestart(ctx context.Context) (Result, error) {
	return r.reset(ctx, drivers.SoftRestart)
}

// reset leaves no trace to look for, so a crash right after it repeats it.
func (r *Run) reset(ctx context.Context, action drivers.PowerAction) (Result, error) {
	if plan.UsesAgentPower(r.Node) {
		return r.rebootThroughAgent(ctx)
	}
	state, err := r.ReadPower(ctx)
	if err != nil {
		return done, err
	}
	if state != model.PowerOn || !r.Plan.Progress.AskedAt.IsZero() {
		return r.powerOn(ctx)
	}
	if first := r.rearmBootDevice(); first != nil {
		return expand(first...), nil
	}
	if err := r.unansweredLately(); err != nil {
		return done, err
	}
	r.Effects.ForgetAgent = true
	err = r.noteFailedWrite(r.askPower(ctx, action))
	// During a change, a second restart could land in the middle of a flash.
	if errors.Is(err, drivers.ErrUnreachable) && r.Plan.Change != nil {
		r.warn("restart_unanswered",
			fmt.Sprintf("The restart may not have happened, and is not asked for again: %v.", err))
		return done, nil
	}
	return done, err
}

// startMachine boots what the steps before it have set up.
func (r *Run) startMachine(ctx context.Context) (Result, error) {
	if again, err := r.replaceLostBootAtStart(ctx); err != nil || again != nil {
		return expand(again...), err
	}
	start := r.powerOn
	if r.staysOn() {
		start = r.restart
	}
	result, err := start(ctx)
	if err != nil || result.Wait != nil || result.Expand != nil {
		return result, err
	}
	return done, r.reach(ctx, milestonePoweredOn)
}

// ReadPower asks the BMC once, and notes the answer in the effects.
func (r *Run) ReadPower(ctx context.Context) (model.Power, error) {
	machine, err := r.power()
	if err != nil {
		return model.PowerUnknown, err
	}
	var state drivers.PowerState
	report := drivers.HealthReport{System: drivers.Health(r.Node.Health)}
	reader, readsHealth := machine.(drivers.HealthReader)
	if readsHealth {
		state, report, err = reader.PowerAndHealth(ctx)
	} else {
		state, err = machine.PowerState(ctx)
	}
	if err != nil {
		return model.PowerUnknown, err
	}
	if string(report.System) != r.Node.Health {
		r.edit(func(node *model.Node) { node.Health = string(report.System) })
	}
	r.progress, r.Effects.Health = report.Progress, nil
	// Some BMCs give no verdict while the machine is off, which mends nothing.
	withheld := readsHealth && report.Overall == "" && state == drivers.PowerOff
	if !withheld && health.IsNews(r.Node.Learned.Health, report, r.Store.Now()) {
		r.Effects.Health = &report
	}
	r.Effects.Power = model.Power(state)
	return r.Effects.Power, nil
}

func (r *Run) askPower(ctx context.Context, action drivers.PowerAction) error {
	machine, err := r.power()
	if err != nil {
		return err
	}
	check := r.mayWrite
	if !r.hasRealPower() {
		check = r.Store.CheckLease
	}
	if err := check(ctx); err != nil {
		return fmt.Errorf("power %s: %w", action, err)
	}
	r.notePowerChange()
	r.noteProgressBeforeBoot()
	return machine.SetPower(ctx, action)
}

func (r *Run) notePowerChange() {
	at := model.PlainTime(r.Store.Now())
	r.edit(func(node *model.Node) { node.Learned.PowerChangedAt = at })
}
