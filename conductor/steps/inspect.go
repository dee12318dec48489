package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// idleAgentSeconds is how long an agent that has posted its inventory gets to send its first heartbeat.
const idleAgentSeconds = 120

func (s Settings) inspectPlan(node *model.Node) *model.Plan {
	plan := &model.Plan{Operation: model.OpInspect, Purpose: "the inspection"}
	switch {
	case Offers[drivers.Inspector](node, "inspect"):
		plan.Steps = withFacts(node, named(stepReadInventory))
	case implementation(node, "inspect") == agentInterface:
		plan.Steps = append(bootSequence(node, stepPrepareAgent, false), named(stepWaitForInventory)...)
		if s.fastTrack(node) {
			// Else the next operation could come before the heartbeat, and boot again.
			plan.Steps = append(plan.Steps, model.Step{Name: stepWaitForIdleAgent, Seconds: idleAgentSeconds})
		}
		// Some BMCs list their adapters only while the machine is on.
		plan.Steps = append(withFacts(node, plan.Steps), named(stepReleaseAgent)...)
		Guard(plan, node)
	}
	return plan
}

func (s Settings) inspectionParams(query string) []string {
	return []string{"ipa-inspection-collectors=default,logs", "ipa-collect-lldp=1", "ipa-inspection-callback-url=" + s.APIURL + "/v1/continue_inspection" + query}
}

// inspectionQuery names the node, if no port is there to tell which it is.
func inspectionQuery(node *model.Node, ports []*model.Port) string {
	if len(ports) > 0 {
		return ""
	}
	return "?node_uuid=" + node.UUID
}

// DiscoveryRecord is what a machine that no node knows boots, to report itself.
func (t *Tools) DiscoveryRecord(ctx context.Context) (pxe.Record, error) {
	stranger := &model.Node{UUID: uuid.Nil.String(), Interfaces: map[string]string{"boot": "ipxe"}}
	spec, err := t.agentSpec(stranger, "deploy")
	if err != nil {
		return pxe.Record{}, err
	}
	spec.Params = append(t.inspectionParams(""), spec.Params...)
	return t.Preparer.Freeze(ctx, spec)
}

func (r *Run) waitForInventory(ctx context.Context) (Result, error) {
	if r.Plan.Progress.Intent != nil {
		return done, nil
	}
	report, err := r.Store.Report(ctx)
	if err != nil {
		return done, err
	}
	if report != nil {
		return done, r.applyReport(ctx, *report, false)
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	problem, advice := r.explainSilence(boot, record)
	result := wait("the agent to send its inventory", r.AgentTimeout, time.Minute, advice) // The report wakes the plan.
	result.Wait.Problem = problem
	return result, nil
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
	inventory, err := recode[model.Object](found)
	if err != nil {
		return done, fmt.Errorf("encode the inventory: %w", err)
	}
	return done, r.applyReport(ctx, model.Report{Inventory: inventory, PluginData: model.Object{}}, true)
}

// applyReport marks the plan in the same commit, since a rule may append to a list.
func (r *Run) applyReport(ctx context.Context, report model.Report, outOfBand bool) error {
	r.Plan.Progress.Intent = &model.Intent{}
	err := r.Store.ApplyReport(ctx, report, outOfBand)
	if err != nil {
		r.Plan.Progress.Intent = nil
	}
	return err
}
