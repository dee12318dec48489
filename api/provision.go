package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"unironic/conductor/intake"
	"unironic/db/model"
)

func provisionRoutes() []route {
	steps := listOf(0, anything)
	return []route{{
		method: http.MethodPut, pattern: "/v1/nodes/{node}/states/provision", status: http.StatusAccepted, handle: onNode(provision),
		takes: members{
			"target": anyText, "configdrive": either("a string or an object", anyText, anyObject), "clean_steps": steps,
			"deploy_steps": steps, "service_steps": steps, "rescue_password": anyText, "disable_ramdisk": looseBool, "runbook": anyText,
		},
		needs: []string{"target"}, large: allowLargeBodies(64 * mebibyte),
	}}
}

var (
	// verbsSince holds the verbs whose version is checked before the node's state is.
	verbsSince = map[string]int{
		"manage": 4, "provide": 4, "inspect": 6, "abort": 13, "clean": 15, "adopt": 17, "rescue": 38, "unrescue": 38, "deploy": 73,
	}
	verbAliases = map[string]string{"deploy": "active", "undeploy": "deleted"}
	// abortSince holds the states that abort came to later.
	abortSince = map[model.State]int{model.InspectWait: 41, model.DeployWait: 110}
)

// verbRequest is a provision request while its arguments are read.
type verbRequest struct {
	*call
	intake.ProvisionRequest
	runbook *model.Runbook
}

func provision(c *call, n *node) (any, error) {
	target := brief(c.args.text("target"))
	if err := c.needs(verbsSince[target], "The verb "+target); err != nil {
		return nil, err
	}
	request := &verbRequest{call: c}
	request.Verb = cmp.Or(verbAliases[target], target)
	// As in Ironic, a verb that does not fit the state is reported ahead of its arguments.
	argumentErr := request.readArguments()
	request.Check = func(locked *node) error {
		if argumentErr != nil {
			return argumentErr
		}
		if request.runbook != nil {
			return c.checkApproved(request.runbook, locked)
		}
		if request.Verb == "abort" {
			return c.needs(abortSince[locked.State], "The verb abort in state "+string(locked.State))
		}
		return nil
	}
	return c.accepted(c.intake.Provision(c.ctx, n.ID, request.ProvisionRequest, c.actor()))
}

func (r *verbRequest) readArguments() error {
	for _, read := range []func() error{r.readConfigDrive, r.readRunbook, r.readDisableRamdisk, r.checkPlaces, r.readWork} {
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

func (r *verbRequest) deploys() bool { return r.Verb == "active" || r.Verb == "rebuild" }

func (r *verbRequest) given(name string) bool { return !model.IsEmpty(r.args[name]) }

var configDriveShape = objectOf(members{
	"meta_data": anyObject, "network_data": anyObject, "vendor_data": anyObject,
	"user_data": orNothing(either("a string, an object or a list", anyText, anyObject, listOf(0, anything))),
})

func (r *verbRequest) readConfigDrive() error {
	drive := r.args["configdrive"]
	switch {
	case model.IsEmpty(drive):
		return nil
	case !r.deploys():
		return invalid("configdrive is only valid with the targets active and rebuild.")
	case r.Verb == "rebuild" && r.version < 35:
		return tooEarly(http.StatusBadRequest, "configdrive with rebuild", 35)
	}
	switch drive := drive.(type) {
	case model.Object:
		if _, err := configDriveShape("configdrive", drive); err != nil {
			return err
		}
		if r.version < 56 {
			return tooEarly(http.StatusBadRequest, "configdrive as an object", 56)
		}
		if drive["vendor_data"] != nil && r.version < 59 {
			return tooEarly(http.StatusBadRequest, "vendor_data in configdrive", 59)
		}
	case string:
		if !strings.Contains(drive, "://") && strings.Trim(drive, base64Characters) != "" {
			return invalid("configdrive is neither an object, nor a URL, nor base64.")
		}
	}
	r.ConfigDrive = drive
	return nil
}

const base64Characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/= \t\r\n"

func (r *verbRequest) readRunbook() (err error) {
	if !r.given("runbook") {
		return nil
	}
	if err := r.needs(92, "A runbook"); err != nil {
		return err
	}
	if r.runbook, err = runbooks.find(r.call, r.store, r.args.text("runbook")); err != nil {
		return err
	}
	switch {
	case r.Verb != "clean" && r.Verb != "service":
		return invalid("runbook is only valid with the targets clean and service.")
	case r.given(r.Verb + "_steps"):
		return invalid("Give either %s_steps or a runbook, not both.", r.Verb)
	}
	r.RequestedSteps = model.RequestedStepsOf(slices.SortedStableFunc(slices.Values(r.runbook.Steps), func(a, b model.Object) int {
		return cmp.Compare(values(a).number("order"), values(b).number("order"))
	}))
	r.DisableRamdisk = r.runbook.DisableRamdisk
	return nil
}

func (r *verbRequest) readDisableRamdisk() error {
	if r.runbook != nil || !r.args.has("disable_ramdisk") {
		return nil
	}
	r.DisableRamdisk = r.args.flag("disable_ramdisk")
	switch r.Verb {
	case "clean":
		return r.needs(70, "disable_ramdisk")
	case "service":
		return r.needs(108, "disable_ramdisk with service")
	default:
		return invalid("disable_ramdisk is only valid with the targets clean and service.")
	}
}

// checkPlaces refuses an argument that belongs to another verb or version.
func (r *verbRequest) checkPlaces() error {
	switch {
	case r.given("clean_steps") && r.Verb != "clean":
		return invalid("clean_steps is only valid with the target clean.")
	case r.given("deploy_steps") && r.version < 69:
		return r.needs(69, "deploy_steps")
	case r.given("deploy_steps") && !r.deploys():
		return invalid("deploy_steps is only valid with the targets active and rebuild.")
	case r.args.has("rescue_password") && r.Verb != "rescue":
		return invalid("rescue_password is only valid with the target rescue.")
	case r.Verb == "unhold" && r.version < 85:
		return r.needs(85, "The verb unhold")
	case r.given("service_steps") && r.Verb != "service":
		return invalid("service_steps is only valid with the target service.")
	case r.Verb == "service":
		return r.needs(87, "The verb service")
	}
	return nil
}

// readWork reads what the verb itself works with.
func (r *verbRequest) readWork() error {
	switch {
	case r.Verb == "rescue":
		if r.RescuePassword = r.args.text("rescue_password"); strings.TrimSpace(r.RescuePassword) == "" {
			return invalid("The target rescue needs a rescue_password that is not blank.")
		}
	case r.runbook != nil:
	case r.Verb == "clean" || r.Verb == "service":
		if !r.given(r.Verb + "_steps") {
			return invalid("The target %s needs %[1]s_steps or a runbook.", r.Verb)
		}
		return r.readSteps(r.Verb+"_steps", manualStep)
	case r.given("deploy_steps"):
		return r.readSteps("deploy_steps", deployStep)
	}
	return nil
}

func (r *verbRequest) readSteps(name string, step shape) error {
	steps, err := listOf(1, step)(name, r.args[name])
	r.RequestedSteps = model.RequestedStepsOf(listOfType[model.Object](steps))
	return err
}
