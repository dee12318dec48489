package steps

import (
	"context"
	"errors"
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
)

// required marks a change of secure boot that a client asked for by itself.
const required = "required"

func managePlan(purpose string, steps ...model.Step) *model.Plan {
	return &model.Plan{Operation: model.OpManage, Purpose: purpose, Steps: steps}
}

// BootModePlan sets the boot mode for the next boot.
func BootModePlan(mode string) *model.Plan {
	return managePlan("the change of the boot mode to "+mode, model.Step{Name: stepSetBootMode, Choice: mode})
}

// SecureBootPlan switches secure boot for the next boot.
func SecureBootPlan(on bool) *model.Plan {
	if on {
		return managePlan("the switching on of secure boot", model.Step{Name: stepSecureBootOn, Choice: required})
	}
	return managePlan("the switching off of secure boot", model.Step{Name: stepSecureBootOff, Choice: required})
}

// AttachMediaPlan replaces what is in a virtual drive. The BMC fetches the image from its origin.
// baremetal-operator looks for "attach" and "detach" in a failure.
func AttachMediaPlan(kind, url string) (*model.Plan, error) {
	if !isHTTP(url) {
		return nil, model.Refuse(model.Invalid, "image_url must be an http or https URL that the BMC can reach.")
	}
	return managePlan("the request to attach virtual media",
		model.Step{Name: stepEjectMedia, Choice: kind}, model.Step{Name: stepAttachMedia, Choice: kind, URL: url}), nil
}

// DetachMediaPlan empties the virtual drives of some kinds, or of all.
func DetachMediaPlan(kinds []string) *model.Plan {
	if len(kinds) == 0 {
		kinds = []string{string(drivers.MediaCD), string(drivers.MediaDisk), string(drivers.MediaFloppy)}
	}
	plan := managePlan("the request to detach virtual media")
	for _, kind := range kinds {
		plan.Steps = append(plan.Steps, model.Step{Name: stepEjectMedia, Choice: kind})
	}
	return plan
}

// RequireRedfish refuses what only a Redfish interface of that kind can do.
func RequireRedfish(node *model.Node, kind, what string) error {
	if implementation(node, kind) == redfishInterface {
		return nil
	}
	return model.Refuse(model.Unsupported, "Driver %s does not support %s with the %s interface %s (disabled or not implemented).",
		node.Driver, what, kind, node.Interface(kind))
}

func (r *Run) attachMedia(ctx context.Context) (Result, error) {
	return done, r.insert(ctx, drivers.MediaKind(r.step().Choice), r.step().URL)
}

func (r *Run) bootSecurity(ctx context.Context, what string) (drivers.BootSecurity, error) {
	if err := RequireRedfish(r.Node, "management", what); err != nil {
		return nil, err
	}
	return r.redfishToChange(ctx)
}

func (r *Run) setBootMode(ctx context.Context) (Result, error) {
	mode := r.step().Choice
	machine, err := r.bootSecurity(ctx, "changing the boot mode")
	if err == nil {
		err = machine.SetBootMode(ctx, drivers.BootMode(mode))
	}
	if err == nil {
		r.edit(func(node *model.Node) { node.BootMode = mode })
	}
	return done, err
}

func (r *Run) enableSecureBoot(ctx context.Context) (Result, error) {
	return r.setSecureBoot(ctx, true)
}

func (r *Run) disableSecureBoot(ctx context.Context) (Result, error) {
	return r.setSecureBoot(ctx, false)
}

func (r *Run) setSecureBoot(ctx context.Context, on bool) (Result, error) {
	byItself := r.step().Choice == required
	machine, err := r.bootSecurity(ctx, "changing secure boot")
	if err == nil {
		err = machine.SetSecureBoot(ctx, on)
	}
	// As in Ironic, a deploy goes on where secure boot can only be set by hand.
	if !byItself && (model.Refused(err, model.Unsupported) || errors.Is(err, drivers.ErrUnsupported)) {
		r.warn("secure_boot_unchanged", fmt.Sprintf("Secure boot was left as it is: %v", err))
		return done, nil
	}
	if err == nil {
		r.edit(func(node *model.Node) {
			node.SecureBoot, node.Learned.SecureBootIsOurs = &on, on && !byItself
		})
	}
	return done, err
}

func (r *Run) resetSecureBootKeys(ctx context.Context) (Result, error) {
	machine, err := r.redfishToChange(ctx)
	if err != nil {
		return done, err
	}
	return done, machine.ResetSecureBootKeys(ctx, drivers.SecureBootKeys(r.step().Choice))
}
