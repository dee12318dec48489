package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
)

// settingsOf returns the list of objects in a task's settings, each of which must have the keys.
func settingsOf(task model.Task, keys ...string) ([]model.Object, error) {
	malformed := fmt.Errorf("settings must be a list of objects with %s", strings.Join(keys, " and "))
	items, _ := task.Args["settings"].([]any)
	if len(items) == 0 {
		return nil, malformed
	}
	settings := make([]model.Object, len(items))
	for i, item := range items {
		settings[i], _ = item.(model.Object)
		if slices.ContainsFunc(keys, func(key string) bool { return settings[i][key] == nil }) {
			return nil, malformed
		}
	}
	return settings, nil
}

func wantedBIOS(task model.Task) (drivers.BIOSValues, error) {
	settings, err := settingsOf(task, "name", "value")
	want := drivers.BIOSValues{}
	for _, setting := range settings {
		want[model.Text(setting, "name")] = fmt.Sprint(setting["value"])
	}
	return want, err
}

func biosSteps(_ *model.Node, task model.Task) ([]model.Step, error) {
	_, err := wantedBIOS(task)
	return named(stepStageBIOS, stepReadFacts), err
}

func (r *Run) biosState(ctx context.Context) (drivers.BIOSValues, drivers.BIOSState, error) {
	want, err := wantedBIOS(*r.step().Task)
	machine, configErr := r.redfish()
	if err := errors.Join(err, configErr); err != nil {
		return nil, drivers.BIOSState{}, err
	}
	state, err := machine.BIOSState(ctx)
	return want, state, err
}

// stageBIOS needs no receipt: what is pending shows, and staging it again changes nothing.
func (r *Run) stageBIOS(ctx context.Context) (Result, error) {
	want, state, err := r.biosState(ctx)
	if err != nil {
		return done, err
	}
	writeOnly := slices.ContainsFunc(state.WriteOnly, func(name string) bool { _, wanted := want[name]; return wanted })
	if len(state.Unapplied(want))+len(state.Unstaged(want)) == 0 && !writeOnly {
		return done, nil
	}
	machine, err := r.redfishToChange(ctx)
	if err != nil {
		return done, err
	}
	if _, err := machine.StageBIOS(ctx, want); err != nil {
		return done, err
	}
	r.Plan.Job = &model.Job{Subject: subjectSettings}
	return expand(named(stepConfirmBIOS)...), nil
}

func (r *Run) confirmBIOS(ctx context.Context) (Result, error) {
	if !r.Plan.Job.Rebooted {
		return r.rebootForJob(), nil
	}
	want, state, err := r.biosState(ctx)
	if err != nil {
		return done, err
	}
	unapplied := state.Unapplied(want)
	if len(unapplied) == 0 {
		return r.endJob(ctx)
	}
	limit := r.settleTime()
	if len(state.Unstaged(want)) > 0 {
		// No longer pending, so the BMC has dropped it, or is about to show it.
		limit = min(limit, r.RetryTime)
	}
	return wait("the BIOS to apply "+strings.Join(unapplied, ", "), limit, jobRecheck,
		strings.TrimSpace("The BMC accepted the values, and the machine was restarted. "+strings.Join(state.Messages, " "))), nil
}

// resetBIOS may ask twice after a crash; both requests come before the one reboot that acts on them.
func (r *Run) resetBIOS(ctx context.Context) (Result, error) {
	machine, err := r.redfishToChange(ctx)
	if err != nil {
		return done, err
	}
	if _, err := machine.ResetBIOS(ctx); err != nil {
		return done, err
	}
	r.Plan.Job = &model.Job{Subject: subjectSettings, NeedsReboot: true}
	return expand(named(stepFollowJob, stepEndJob)...), nil
}
