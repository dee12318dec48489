package plan

import (
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
)

func reconfigurePlan(purpose string, steps ...model.Step) *model.Plan {
	return &model.Plan{Operation: model.OpReconfigure, Purpose: purpose, Steps: steps}
}

// SetBootMode sets the boot mode, with a reboot where the BMC needs one.
func SetBootMode(mode string) *model.Plan {
	return reconfigurePlan("the change of the boot mode to "+mode, model.Step{Name: StepSetBootMode, BootMode: mode})
}

// SetSecureBoot switches secure boot, with a reboot where the BMC needs one.
func SetSecureBoot(on bool) *model.Plan {
	if on {
		return reconfigurePlan("the switching on of secure boot", model.Step{Name: StepSecureBootOn, Required: true})
	}
	return reconfigurePlan("the switching off of secure boot", model.Step{Name: StepSecureBootOff, Required: true})
}

// AttachMedia replaces what is in a virtual drive. The BMC fetches the image from its origin.
// baremetal-operator looks for "attach" and "detach" in a failure.
func AttachMedia(kind, url string) (*model.Plan, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(url), "://")
	if !IsHTTP(url) && !slices.Contains([]string{"nfs", "cifs", "smb"}, scheme) {
		return nil, model.Refuse(model.Invalid,
			"image_url must be an http, https, nfs, cifs or smb URL that the BMC can reach.")
	}
	return reconfigurePlan("the request to attach virtual media",
		model.Step{Name: StepEjectMedia, Media: kind}, model.Step{Name: StepAttachMedia, Media: kind, URL: url}), nil
}

// DetachMedia empties the virtual drives of some kinds, or of all.
func DetachMedia(kinds []string) *model.Plan {
	if len(kinds) == 0 {
		kinds = []string{string(drivers.MediaCD), string(drivers.MediaDisk), string(drivers.MediaFloppy)}
	}
	plan := reconfigurePlan("the request to detach virtual media")
	for _, kind := range kinds {
		plan.Steps = append(plan.Steps, model.Step{Name: StepEjectMedia, Media: kind})
	}
	return plan
}
