package steps

import (
	"context"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/pxe"
)

// RolesNeeded returns the roles without which the plan's current step cannot get on. Time in which one of them is down
// does not count against the step.
func (t *Tools) RolesNeeded(work *model.Plan) []model.Role {
	step := work.Current()
	switch definition, _ := t.Definition(step.Name); {
	case definition.OnAgent || step.Name == plan.StepWaitForIdleAgent:
		return []model.Role{model.RoleConductor, model.RoleAPI, model.RoleBoot}
	case step.Name == plan.StepInsertMedia || step.Name == plan.StepInsertDrive ||
		(servesFirmware(work) && (work.Change != nil || step.Name == plan.StepUpdateFirmware)):
		return []model.Role{model.RoleConductor, model.RoleBoot}
	default:
		return []model.Role{model.RoleConductor}
	}
}

func servesFirmware(work *model.Plan) bool {
	return slices.ContainsFunc(work.Firmware, func(image model.FirmwareImage) bool { return image.Secret != "" })
}

// AwaitsBootService reports whether the step is about to send a machine to the boot service while that is down. A BMC,
// a boot loader or an agent gives up on a download long before the step's timeout.
func (r *Run) AwaitsBootService(ctx context.Context) (bool, error) {
	if starts, err := r.startsDownload(ctx); !starts || err != nil {
		return false, err
	}
	outages, err := r.Store.Outages(ctx, r.Store.Now(), model.RoleBoot)
	return slices.ContainsFunc(outages, func(outage model.Outage) bool { return outage.Ongoing }), err
}

func (r *Run) startsDownload(ctx context.Context) (bool, error) {
	step, progress := r.step(), r.Plan.Progress
	if !progress.AskedAt.IsZero() || progress.Intent != nil || (progress.Write != nil && progress.Write.Accepted) {
		return false, nil
	}
	switch step.Name {
	case plan.StepUpdateFirmware:
		return r.Plan.Change == nil && servesFirmware(r.Plan), nil
	case plan.StepRunAgentStep:
		return r.Plan.Image != nil && r.Plan.Image.Cached && step.Requested.String() == plan.NameWriteImage, nil
	case plan.StepInsertMedia, plan.StepInsertDrive, plan.StepStartMachine:
		boot, err := r.Store.Boot(ctx)
		if err != nil || boot == nil || r.Plan.KeepsState() { // A client's power request is not kept waiting.
			return false, err
		}
		record, err := pxe.DecodeRecord(boot.Record)
		return err == nil && record.Method != pxe.MethodDisk && record.OriginISO == "", nil
	default:
		return false, nil
	}
}

// uptimeSince is the time since a moment, less the outages of the roles.
func (r *Run) uptimeSince(ctx context.Context, moment time.Time, roles ...model.Role) (time.Duration, error) {
	outages, err := r.Store.Outages(ctx, moment, roles...)
	return r.since(moment) - outages.Since(moment), err
}
