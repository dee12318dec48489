package steps

import (
	"context"

	"unironic/db/model"
	"unironic/drivers"
)

func managePlan(purpose string, steps ...model.Step) *model.Plan {
	return &model.Plan{Operation: model.OpReconfigure, Purpose: purpose, Steps: steps}
}

// BootModePlan sets the boot mode, with a reboot where the BMC needs one.
func BootModePlan(mode string) *model.Plan {
	return managePlan("the change of the boot mode to "+mode, model.Step{Name: stepSetBootMode, BootMode: mode})
}

// SecureBootPlan switches secure boot, with a reboot where the BMC needs one.
func SecureBootPlan(on bool) *model.Plan {
	if on {
		return managePlan("the switching on of secure boot", model.Step{Name: stepSecureBootOn, Required: true})
	}
	return managePlan("the switching off of secure boot", model.Step{Name: stepSecureBootOff, Required: true})
}

// AttachMediaPlan replaces what is in a virtual drive. The BMC fetches the image from its origin.
// baremetal-operator looks for "attach" and "detach" in a failure.
func AttachMediaPlan(kind, url string) (*model.Plan, error) {
	if !isHTTP(url) {
		return nil, model.Refuse(model.Invalid, "image_url must be an http or https URL that the BMC can reach.")
	}
	return managePlan("the request to attach virtual media",
		model.Step{Name: stepEjectMedia, Media: kind}, model.Step{Name: stepAttachMedia, Media: kind, URL: url}), nil
}

// DetachMediaPlan empties the virtual drives of some kinds, or of all.
func DetachMediaPlan(kinds []string) *model.Plan {
	if len(kinds) == 0 {
		kinds = []string{string(drivers.MediaCD), string(drivers.MediaDisk), string(drivers.MediaFloppy)}
	}
	plan := managePlan("the request to detach virtual media")
	for _, kind := range kinds {
		plan.Steps = append(plan.Steps, model.Step{Name: stepEjectMedia, Media: kind})
	}
	return plan
}

func (r *Run) attachMedia(ctx context.Context) (Result, error) {
	return r.insert(ctx, drivers.MediaKind(r.step().Media), r.step().URL)
}

func (r *Run) resetSecureBootKeys(ctx context.Context) (Result, error) {
	machine, err := bmcToChange[drivers.BootSecurity](ctx, r)
	if err != nil {
		return done, err
	}
	return done, machine.ResetSecureBootKeys(ctx, drivers.SecureBootKeys(r.step().KeyReset))
}
