package transition

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"unironic/conductor/inspection"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// ApplyReport runs the hooks and rules on a locked node, and stores what comes of them.
func ApplyReport(
	ctx context.Context, tx *db.Tx, node *model.Node, report inspection.Report, outOfBand bool, actor model.Actor,
) (err error) {
	input, err := inspectionInput(ctx, tx, node, report, outOfBand)
	if err != nil {
		return err
	}
	before := node.Clone()
	outcome, err := inspection.Process(input)
	if err != nil {
		return err
	}
	if node.Driver != before.Driver { // The old type's interfaces would not fit, so only those that a rule has set stay.
		maps.DeleteFunc(node.Interfaces, func(kind, name string) bool { return name == before.Interfaces[kind] })
	}
	if err := CheckEdit(ctx, tx, before, node, actor); err != nil {
		return fmt.Errorf("the inspection rules: %w", err)
	}
	if err := tx.SaveNode(ctx, node, actor.Because("inspected", "The inventory was applied.")); err != nil {
		return err
	}
	if err := storePorts(ctx, tx, node, &outcome, actor); err != nil {
		return err
	}
	if err := recordOutcome(ctx, tx, node, outcome, actor); err != nil {
		return err
	}
	stored, err := json.Marshal(model.Report(outcome.Report))
	if err != nil {
		return fmt.Errorf("encode the inventory: %w", err)
	}
	return tx.SetFacts(ctx, node.ID, model.FactInventory, stored)
}

// RuleCalls returns the requests that the rules would make for a report. It stores nothing.
func RuleCalls(
	ctx context.Context, tx *db.Tx, node *model.Node, report inspection.Report, outOfBand bool,
) ([]model.APICall, error) {
	input, err := inspectionInput(ctx, tx, node, report, outOfBand)
	if err != nil {
		return nil, err
	}
	return inspection.Calls(input), nil
}

// ApplyDiscovery is ApplyReport for a node that the report has just enrolled. It leaves the rules' requests to a
// conductor.
func ApplyDiscovery(
	ctx context.Context, tx *db.Tx, node *model.Node, report inspection.Report, actor model.Actor,
) error {
	calls, err := RuleCalls(ctx, tx, node, report, false)
	if err != nil {
		return err
	}
	if err := ApplyReport(ctx, tx, node, report, false, actor); err != nil || len(calls) == 0 {
		return err
	}
	work := &model.Plan{
		Operation: model.OpReconfigure, Purpose: "the discovery", AskedBy: actor, Steps: plan.CallSteps(calls),
	}
	if err := Save(ctx, tx, node, work, actor.Because("calls_due", "The inspection rules call an API.")); err != nil {
		return err
	}
	return tx.TakeOver(node.ID, work)
}

func inspectionInput(
	ctx context.Context, tx *db.Tx, node *model.Node, report inspection.Report, outOfBand bool,
) (input inspection.Input, err error) {
	input = inspection.Input{Node: node, Report: report, OutOfBand: outOfBand}
	if input.Ports, err = db.Ports.List(ctx, tx, db.Page{}, db.Equal("node_id", node.ID)); err == nil {
		input.Rules, err = db.InspectionRules.List(ctx, tx, db.Page{})
	}
	return input, err
}

func storePorts(
	ctx context.Context, tx *db.Tx, node *model.Node, outcome *inspection.Outcome, actor model.Actor,
) (err error) {
	for _, port := range outcome.ChangedPorts {
		if err := db.Ports.Update(ctx, tx, port); err != nil {
			return err
		}
	}
	for _, port := range outcome.NewPorts {
		port.NodeID, port.NodeUUID = node.ID, node.UUID
		var owner string
		if actor.Project != "" { // A project that runs its own agent can report any address.
			owner, err = tx.ForeignUserOf(ctx, port.Address, node.ID)
		}
		if err == nil && owner == "" {
			owner, err = tx.CreatePortIfFree(ctx, port)
		}
		if err != nil {
			return err
		}
		if owner != "" {
			outcome.Warnings = append(outcome.Warnings,
				fmt.Sprintf("No port was made for %s, which node %s has.", port.Address, owner))
		}
	}
	return nil
}

func recordOutcome(
	ctx context.Context, tx *db.Tx, node *model.Node, outcome inspection.Outcome, actor model.Actor,
) error {
	var reasons []model.Reason
	for _, warning := range outcome.Warnings {
		reasons = append(reasons, actor.Because("inspection_warning", warning).As(model.Warning))
	}
	for _, line := range outcome.Logs {
		reasons = append(reasons, actor.Because("inspection_rule",
			fmt.Sprintf("An inspection rule says, at level %s: %s", line.Level, line.Text)))
	}
	for _, reason := range reasons {
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	return nil
}
