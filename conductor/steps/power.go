package steps

import (
	"context"
	"fmt"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	powerRecheck = 5 * time.Second
	// askAgainAfter is for BMCs that accept a request and drop it.
	askAgainAfter    = time.Minute
	softPowerTimeout = 10 * time.Minute
	maxPowerSeconds  = 24 * 60 * 60
)

// PowerPlan returns the plan for a power target and the state that it ends in.
func PowerPlan(node *model.Node, target model.Power, timeoutSeconds int) (plan *model.Plan, ends model.Power, ok bool) {
	names, ok := map[model.Power][]string{
		model.PowerOn:      {stepPowerOn},
		model.PowerOff:     {stepPowerOff, stepDropIdleAgent},
		model.SoftPowerOff: {stepShutDown, stepDropIdleAgent},
		model.Reboot:       {stepPowerOff, stepDropIdleAgent, stepPowerOn},
		model.SoftReboot:   {stepShutDown, stepDropIdleAgent, stepPowerOn},
	}[target]
	if node.DisablePowerOff && target == model.Reboot {
		names = []string{stepDropIdleAgent, stepRestart}
	} else if node.DisablePowerOff && target == model.SoftReboot {
		names = []string{stepDropIdleAgent, stepSoftRestart}
	}
	plan = &model.Plan{Operation: model.OpPower, Purpose: fmt.Sprintf("the power action %q", target), Steps: named(names...)}
	for i := range plan.Steps {
		plan.Steps[i].Seconds = min(timeoutSeconds, maxPowerSeconds)
	}
	if target == model.PowerOff || target == model.SoftPowerOff {
		return plan, model.PowerOff, ok
	}
	return plan, model.PowerOn, ok
}

func (r *Run) powerOn(ctx context.Context) (Result, error) {
	return r.switchPower(ctx, model.PowerOn, drivers.SwitchOn, r.PowerTimeout)
}

// powerOff passes over a machine that must never be off; startMachine restarts that one.
func (r *Run) powerOff(ctx context.Context) (Result, error) {
	if r.Node.DisablePowerOff {
		return done, nil
	}
	return r.switchPower(ctx, model.PowerOff, drivers.SwitchOff, r.PowerTimeout)
}

func (r *Run) shutDown(ctx context.Context) (Result, error) {
	return r.switchPower(ctx, model.PowerOff, drivers.ShutDown, softPowerTimeout)
}

func (r *Run) switchPower(ctx context.Context, want model.Power, action drivers.PowerAction, usualLimit time.Duration) (Result, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return done, err
	}
	progress := &r.Plan.Progress
	// A second press of the power button can cancel a shutdown.
	dropped := action != drivers.ShutDown && r.Ledger.Now().Sub(progress.AskedAt) > askAgainAfter
	if state != want && (progress.AskedAt.IsZero() || dropped) {
		if want == model.PowerOn {
			if err := r.rearmBootDevice(ctx); err != nil {
				return done, err
			}
		}
		if err := r.askPower(ctx, action); err != nil {
			return done, err
		}
		progress.AskedAt = r.Ledger.Now()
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
	return wait(fmt.Sprintf("the BMC%s to report %s", r.atAddress(), want), r.limit(usualLimit), powerRecheck, advice), nil
}

func (r *Run) atAddress() string {
	if systems := ConfiguredSystems(r.Node); len(systems) > 0 {
		return " at " + systems[0]
	}
	return ""
}

func (r *Run) restart(ctx context.Context) (Result, error) { return r.reset(ctx, drivers.Restart) }

func (r *Run) softRestart(ctx context.Context) (Result, error) {
	return r.reset(ctx, drivers.SoftRestart)
}

// reset leaves no trace to look for, so a crash right after it repeats it.
func (r *Run) reset(ctx context.Context, action drivers.PowerAction) (Result, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return done, err
	}
	if state != model.PowerOn || !r.Plan.Progress.AskedAt.IsZero() {
		return r.powerOn(ctx)
	}
	if err := r.rearmBootDevice(ctx); err != nil {
		return done, err
	}
	r.Effects.ForgetAgent = true
	return done, r.askPower(ctx, action)
}

// startMachine boots what the steps before it have set up.
func (r *Run) startMachine(ctx context.Context) (Result, error) {
	start := r.powerOn
	if r.Node.DisablePowerOff {
		start = r.restart
	}
	result, err := start(ctx)
	if err != nil || result.Wait != nil {
		return result, err
	}
	return done, r.reach(ctx, milestonePoweredOn)
}
