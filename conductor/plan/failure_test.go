package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestWhatMayBeCutOffAndWhatItsFailureLeaves(t *testing.T) {
	const clean, deploy, servicing = model.OpClean, model.OpDeploy, model.OpService
	const whole, leftOn = "power_off end_boot restore_instance", "end_boot"
	started := func(p *model.Plan) { p.Progress.Intent = &model.Intent{} }
	abortable := func(p *model.Plan) { started(p); p.Current().Requested.Abortable = true }
	notStarted := func(*model.Plan) {}
	changing := func(p *model.Plan) { p.Change = &model.BMCChange{} }
	rebooting := func(p *model.Plan) { p.Current().Name, p.Current().Requested.RebootRequested = StepPowerOff, true }
	notRequested := func(p *model.Plan) { started(p); p.Current().Requested = nil }

	for name, test := range map[string]struct {
		operation       model.Operation
		step            string
		progress        func(*model.Plan)
		uninterruptible bool
		cleanup         string
		fault           model.Fault
	}{
		"a part of no requested step": {clean, "deploy.any", notRequested, false, whole, ""},
		"a step not yet begun":        {deploy, "raid.apply", notStarted, false, whole, ""},
		"a reserved step":             {deploy, "raid.reboot", started, false, whole, ""},
		"writing the image":           {deploy, "deploy.write_image", started, false, whole, ""},
		"RAID in a deploy":            {deploy, "raid.apply", abortable, true, leftOn, ""},
		"a change in the BMC":         {deploy, "bios.apply", changing, true, leftOn, ""},
		"firmware by its name":        {deploy, "deploy.nic_firmware", abortable, true, leftOn, ""},
		"an abortable clean step":     {clean, "deploy.burnin", abortable, false, leftOn, model.CleanFailure},
		"any other clean step":        {clean, "deploy.burnin", started, true, leftOn, model.CleanFailure},
		"erasing whole disks":         {clean, "deploy.erase_devices", abortable, true, leftOn, model.CleanFailure},
		"the reboot after a step":     {servicing, "deploy.flash", rebooting, true, leftOn, model.ServiceFailure},
	} {
		plan := &model.Plan{
			Operation: test.operation, Steps: partsOf(requestedStep(test.step, 0, ""), Named(StepRunAgentStep)),
			Cleanup: Named(StepPowerOff, StepEndBoot, StepRestoreInstance),
		}
		test.progress(plan)
		assert.Equal(t, test.uninterruptible, Uninterruptible(plan), name)
		cleanup, fault := FailureCleanup(plan)
		assert.Equal(t, test.cleanup, namesOf(cleanup), name)
		assert.Equal(t, test.fault, fault, name)
		assert.Equal(t, whole, namesOf(plan.Cleanup), "the plan's own list is not changed")
	}
}
