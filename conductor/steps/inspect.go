package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// createPorts comes before the boot: an agent on a ready-made ISO cannot be told its node, and finds it by a port.
func (r *Run) createPorts(ctx context.Context) (_ Result, err error) {
	machine, offered, err := through[drivers.NICLister](r, "management")
	if offered && err == nil {
		r.Effects.PortAddresses, err = machine.MACAddresses(ctx)
	}
	return done, err
}

// DiscoveryRecord is what a machine that no node knows boots, to report itself. An agent that stays goes on to look its
// node up, and is let in once that has the agent power interface.
func (t *Tools) DiscoveryRecord(ctx context.Context, stays bool) (pxe.Record, error) {
	unknown := &model.Node{UUID: uuid.Nil.String(), Interfaces: map[string]string{"boot": "ipxe"}}
	spec, err := t.AgentSpec(unknown, "deploy")
	if err != nil {
		return pxe.Record{}, err
	}
	params, err := t.InspectionParams("")
	if err != nil {
		return pxe.Record{}, err
	}
	spec.Params = append(params, spec.Params...)
	if stays {
		spec.Params = append(spec.Params, "ipa-api-url="+t.APIURL)
	}
	return t.Preparer.Freeze(ctx, spec)
}

func (r *Run) waitForInventory(ctx context.Context) (Result, error) {
	if r.Plan.Progress.Intent != nil {
		return done, nil
	}
	seen, err := r.watchBoot(ctx)
	if err != nil {
		return done, err
	}
	report, err := r.Store.Report(ctx)
	if err != nil {
		return done, err
	}
	if report != nil {
		return r.applyReport(ctx, *report, false)
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	problem, advice := r.explainSilence(boot, record, seen)
	if boot.Agent.URL != "" && problem != model.ProblemAgentTurnedAway {
		advice = "The agent runs and sends heartbeats. A ready-made ISO must be built to inspect, with " +
			"ipa-inspection-callback-url=" + r.agentAPIURL() + "/v1/continue_inspection."
	}
	// The report wakes the plan.
	result := wait("the agent to send its inventory", r.AgentTimeout, time.Minute, advice)
	result.Wait.Problem = problem
	return r.orRetryBoot(ctx, boot, record, result)
}

func (r *Run) readInventory(ctx context.Context) (Result, error) {
	machine, err := bmc[drivers.Inspector](r)
	if err != nil || r.Plan.Progress.Intent != nil {
		return done, err
	}
	found, err := machine.Inventory(ctx)
	if err != nil {
		return done, err
	}
	inventory, err := plan.Recode[model.Object](found)
	if err != nil {
		return done, fmt.Errorf("encode the inventory: %w", err)
	}
	return r.applyReport(ctx, model.Report{Inventory: inventory, PluginData: model.Object{}}, true)
}

// applyReport stores an intent in the same commit, so that a crash cannot apply the report twice: an inspection
// rule may append to a list. The rules' requests come first, so that one that fails leaves the node unchanged.
func (r *Run) applyReport(ctx context.Context, report model.Report, outOfBand bool) (Result, error) {
	if again := *r.step(); !again.AfterCalls {
		again.AfterCalls = true
		if calls, err := r.Store.RuleCalls(ctx, report, outOfBand); err != nil {
			return done, err
		} else if len(calls) > 0 {
			return expand(append(plan.CallSteps(calls), again)...), nil
		}
	}
	r.Plan.Progress.Intent = &model.Intent{}
	err := r.Store.ApplyReport(ctx, report, outOfBand)
	if err != nil {
		r.Plan.Progress.Intent = nil
	}
	return done, err
}
