package conductor

import (
	"context"

	"github.com/rs/zerolog"

	"unironic/conductor/health"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/redact"
)

// applyEffects stores what an attempt changed or learned. The reason explains a change of power.
func (r *runner) applyEffects(
	ctx context.Context, tx *db.Tx, node *model.Node, effects steps.Effects, powerReason model.Reason,
) error {
	if effects.Power != model.PowerUnknown && node.Fault == model.PowerFailure {
		transition.DropPowerFault(node)
		node.Maintenance, node.MaintenanceReason = false, nil
		reason := r.actor().Because("power_fault_lifted", "The BMC answers again.")
		if err := tx.SaveNode(ctx, node, reason); err != nil {
			return err
		}
	}
	if effects.Power != model.PowerUnknown {
		if err := transition.NoteBMCAnswer(ctx, tx, node, r.actor()); err != nil {
			return err
		}
	}
	for _, edit := range effects.Edits {
		edit(node)
	}
	if effects.Power != model.PowerUnknown {
		node.Power, r.readPower = effects.Power, true
		node.Learned.PowerBeforeOutage = model.PowerUnknown
	}
	var change *health.Event
	if effects.Health != nil {
		change = health.Note(&node.Learned, *effects.Health, tx.Now())
	}
	if err := tx.SaveNode(ctx, node, powerReason); err != nil {
		return err
	}
	if change != nil {
		r.log(zerolog.InfoLevel).Str("code", change.Code).Msg(change.Text)
		reason := r.actor().Because(change.Code, change.Text).As(change.Severity)
		if err := tx.Record(ctx, node, model.EventMonitoring, reason); err != nil {
			return err
		}
	}
	for _, warning := range effects.Warnings {
		warning.Text = redact.Text(warning.Text, r.secrets()...)
		r.log(zerolog.WarnLevel).Str("code", warning.Code).Msg(warning.Text)
		reason := r.actor().Because(warning.Code, warning.Text).As(model.Warning)
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	for _, entry := range effects.Audit {
		entry.Text = redact.Text(entry.Text, r.secrets()...)
		transition.Audit(tx, node, r.actor(), entry)
	}
	for kind, content := range effects.Facts {
		if err := tx.SetFacts(ctx, node.ID, kind, content); err != nil {
			return err
		}
	}
	if len(effects.PortAddresses) > 0 {
		if err := transition.AddPorts(ctx, tx, node, effects.PortAddresses, r.actor()); err != nil {
			return err
		}
	}
	if effects.AgentLog != nil {
		if err := tx.KeepAgentLog(ctx, node.ID, r.plan.Operation, effects.AgentLog); err != nil {
			return err
		}
	}
	if effects.StartBoot != nil || effects.EndBoot {
		if err := transition.EndRetainedBoots(ctx, tx, node, r.actor()); err != nil {
			return err
		}
	}
	switch {
	case effects.AdoptBoot:
		return transition.AdoptRetainedBoot(ctx, tx, node, r.actor())
	case effects.BootRecord != nil:
		return tx.SetBootRecord(ctx, node.ID, effects.BootRecord)
	case effects.StartBoot != nil:
		node.Agent = model.AgentSighting{}
		return tx.StartBoot(ctx, effects.StartBoot)
	case effects.EndBoot:
		node.Agent = model.AgentSighting{}
		return tx.EndBoot(ctx, node.ID)
	case effects.ForgetAgent:
		node.Agent = model.AgentSighting{}
		return tx.ForgetAgent(ctx, node.ID)
	default:
		return nil
	}
}
