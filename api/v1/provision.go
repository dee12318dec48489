package v1

import (
	"cmp"
	"net/http"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) provisionRoutes() []rest.Route {
	steps := rest.ListOf(0, rest.Anything)
	return []rest.Route{{
		Method: http.MethodPut, Pattern: "/v1/nodes/{node}/states/provision", Rule: access.Provision,
		Status: http.StatusAccepted, MaxBody: 64 * rest.MiB,
		Args: rest.Members{
			"target":      rest.AnyText,
			"configdrive": rest.Either("a string or an object", rest.AnyText, rest.AnyObject), "clean_steps": steps,
			"deploy_steps": steps, "service_steps": steps, "rescue_password": rest.AnyText,
			"disable_ramdisk": rest.LooseBool, "runbook": rest.AnyText,
		},
		Required: []string{"target"}, Handle: h.onNode(h.provision),
	}}
}

var (
	// verbsSince holds the verbs whose version is checked before the node's state is.
	verbsSince = map[string]int{
		"manage": 4, "provide": 4, "inspect": 6, "abort": 13, "clean": 15, "adopt": 17, "rescue": 38,
		"unrescue": 38, "deploy": 73,
	}
	verbAliases = map[string]string{"deploy": "active", "undeploy": "deleted"}
	// abortSince holds the states in which abort is allowed only from a later version.
	abortSince = map[model.State]int{model.InspectWait: 41, model.DeployWait: 110}
)

// verbRequest is a provision request while its arguments are read.
type verbRequest struct {
	*rest.Request
	intake.ProvisionRequest
	handlers *Handlers
}

func (h *Handlers) provision(r *rest.Request, n *node) (any, error) {
	target := model.Brief(r.Args.Text("target"))
	if err := r.RequireVersion(verbsSince[target], "The verb "+target); err != nil {
		return nil, err
	}
	request := &verbRequest{Request: r, handlers: h}
	request.Verb = cmp.Or(verbAliases[target], target)
	if request.ArgumentErr = request.readArguments(); model.Refused(request.ArgumentErr, model.Forbidden) {
		return nil, request.ArgumentErr
	}
	if request.Verb == "abort" {
		request.StateErrs = map[model.State]error{}
		for state, since := range abortSince {
			request.StateErrs[state] = r.RequireVersion(since, "The verb abort in state "+string(state))
		}
	}
	return accepted(r, h.intake.Provision(r.Ctx, n.ID, request.ProvisionRequest, r.Caller()))
}

func (v *verbRequest) readArguments() error {
	readers := []func() error{v.readConfigDrive, v.readRunbook, v.readDisableRamdisk, v.refuseMisplaced, v.readWork}
	for _, read := range readers {
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

func (v *verbRequest) deploys() bool { return v.Verb == "active" || v.Verb == "rebuild" }

func (v *verbRequest) given(name string) bool { return !model.IsEmpty(v.Args[name]) }

var configDriveShape = rest.ObjectOf(rest.Members{
	"meta_data": rest.AnyObject, "network_data": rest.AnyObject, "vendor_data": rest.AnyObject,
	"user_data": rest.Nullable(rest.Either("a string, an object or a list", rest.AnyText, rest.AnyObject,
		rest.ListOf(0, rest.Anything))),
})

func (v *verbRequest) readConfigDrive() error {
	drive := v.Args["configdrive"]
	switch {
	case model.IsEmpty(drive):
		return nil
	case !v.deploys():
		return rest.Invalid("configdrive is only valid with the targets active and rebuild.")
	case v.Verb == "rebuild" && v.Version < 35:
		return rest.TooEarly(http.StatusBadRequest, "configdrive with rebuild", 35)
	}
	switch drive := drive.(type) {
	case model.Object:
		if _, err := configDriveShape("configdrive", drive); err != nil {
			return err
		}
		if v.Version < 56 {
			return rest.TooEarly(http.StatusBadRequest, "configdrive as an object", 56)
		}
		if drive["vendor_data"] != nil && v.Version < 59 {
			return rest.TooEarly(http.StatusBadRequest, "vendor_data in configdrive", 59)
		}
	case string:
		if !strings.Contains(drive, "://") && strings.Trim(drive, base64Characters) != "" {
			return rest.Invalid("configdrive is neither an object, nor a URL, nor base64.")
		}
	}
	v.ConfigDrive = drive
	return nil
}

const base64Characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/= \t\r\n"

func (v *verbRequest) readRunbook() (err error) {
	if !v.given("runbook") {
		return nil
	}
	if err := v.RequireVersion(92, "A runbook"); err != nil {
		return err
	}
	if v.Runbook, err = runbooks.find(v.handlers, v.Request, v.Args.Text("runbook")); err != nil {
		return err
	}
	switch err := v.PermitAlso(access.HoldersOf(v.Runbook.Owner, nil), access.WriteRunbook); {
	case err != nil:
		return err
	case v.Verb != "clean" && v.Verb != "service":
		return rest.Invalid("runbook is only valid with the targets clean and service.")
	case v.given(v.Verb + "_steps"):
		return rest.Invalid("Give either %s_steps or a runbook, not both.", v.Verb)
	}
	if v.Version < runbookTraitsSince {
		v.Runbook.Traits = []string{v.Runbook.Name} // In these versions its name is its one trait.
	}
	return nil
}

func (v *verbRequest) readDisableRamdisk() error {
	if v.Runbook != nil || !v.Args.Has("disable_ramdisk") {
		return nil
	}
	v.DisableRamdisk = v.Args.Flag("disable_ramdisk")
	switch v.Verb {
	case "clean":
		return v.RequireVersion(70, "disable_ramdisk")
	case "service":
		return v.RequireVersion(108, "disable_ramdisk with service")
	default:
		return rest.Invalid("disable_ramdisk is only valid with the targets clean and service.")
	}
}

// refuseMisplaced refuses an argument that belongs to another verb or version.
func (v *verbRequest) refuseMisplaced() error {
	switch {
	case v.given("clean_steps") && v.Verb != "clean":
		return rest.Invalid("clean_steps is only valid with the target clean.")
	case v.given("deploy_steps") && v.Version < 69:
		return v.RequireVersion(69, "deploy_steps")
	case v.given("deploy_steps") && !v.deploys():
		return rest.Invalid("deploy_steps is only valid with the targets active and rebuild.")
	case v.Args.Has("rescue_password") && v.Verb != "rescue":
		return rest.Invalid("rescue_password is only valid with the target rescue.")
	case v.Verb == "unhold" && v.Version < 85:
		return v.RequireVersion(85, "The verb unhold")
	case v.given("service_steps") && v.Verb != "service":
		return rest.Invalid("service_steps is only valid with the target service.")
	case v.Verb == "service":
		return v.RequireVersion(87, "The verb service")
	}
	return nil
}

// readWork reads the verb's steps, or its rescue password.
func (v *verbRequest) readWork() error {
	switch {
	case v.Verb == "rescue":
		if v.RescuePassword = v.Args.Text("rescue_password"); strings.TrimSpace(v.RescuePassword) == "" {
			return rest.Invalid("The target rescue needs a rescue_password that is not blank.")
		}
	case v.Runbook != nil:
	case v.Verb == "clean" || v.Verb == "service":
		if !v.given(v.Verb + "_steps") {
			return rest.Invalid("The target %s needs %[1]s_steps or a runbook.", v.Verb)
		}
		return v.readSteps(v.Verb+"_steps", manualStep)
	case v.given("deploy_steps"):
		return v.readSteps("deploy_steps", deployStep)
	}
	return nil
}

func (v *verbRequest) readSteps(name string, step rest.Shape) error {
	// The route's larger limit is for config drives. Steps are in the plan, which is read for each of them.
	if len(rest.AppendJSON(nil, v.Args[name])) > rest.MiB {
		return rest.Refuse(http.StatusRequestEntityTooLarge, "%s is larger than 1 MiB.", name)
	}
	steps, err := rest.ListOf(1, step)(name, v.Args[name])
	if err != nil {
		return err
	}
	objects := rest.ListOfType[model.Object](steps)
	v.RequestedSteps = model.RequestedStepsOf(objects)
	return v.readChildren(objects)
}
