package ops

import (
	"maps"
	"net/http"
	"slices"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/conductor/importing"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// importRoutes take items as another Ironic shows them. Each is one transaction, and can be repeated.
func (h *Handlers) importRoutes() []rest.Route {
	post := func(kind string, handle rest.Handler) rest.Route {
		return rest.Route{
			Method: http.MethodPost, Pattern: "/unironic/import/" + kind, Rule: access.WriteSystem,
			Status: http.StatusOK, Document: true, Args: rest.Members{"dry_run": rest.LooseBool}, Handle: handle,
		}
	}
	ofNodes := post("nodes", h.importNode)
	ofNodes.Args["include_deleted"] = rest.LooseBool
	ofNodes.MaxBody = 96 * rest.MiB // a config drive and an inventory
	return []rest.Route{
		ofNodes,
		post("chassis", importer[model.Chassis]{
			form: &v1.ChassisForm, kind: catalog.Chassis, rules: intake.Chassis,
		}.handler(h)),
		post("deploy_templates", importer[model.DeployTemplate]{
			form: &v1.DeployTemplateForm, kind: catalog.DeployTemplates, rules: intake.DeployTemplates,
		}.handler(h)),
		post("runbooks", importer[model.Runbook]{
			form: &v1.RunbookForm, kind: catalog.Runbooks, rules: intake.Runbooks,
			kept: rest.Members{"traits": rest.ListOf(0, v1.TraitName)},
		}.handler(h)),
		post("allocations", importer[model.Allocation]{
			form: &v1.AllocationForm, kind: catalog.Allocations, rules: intake.Allocations, kept: allocationResult,
		}.handler(h)),
		post("inspection_rules", h.importRule),
	}
}

func importAnswer(result importing.Result) model.Object {
	return model.Object{
		"outcome": string(result.Outcome), "notes": rest.AnyList(result.Notes),
		"awaits_password": result.AwaitsPassword,
	}
}

// readShown makes an item from what Ironic shows of it. It takes the fields of a creation, and the
// read-only ones in kept, and ignores the rest.
func readShown[T any](r *rest.Request, form *rest.Form[T], shown any, kept rest.Members) (*T, error) {
	given, _ := shown.(model.Object)
	if _, err := rest.UUID("uuid", given["uuid"]); err != nil {
		return nil, err
	}
	creation := maps.Clone(given)
	maps.DeleteFunc(creation, func(name string, value any) bool {
		field := form.Field(name)
		return field == nil || field.Set&rest.OnCreate == 0 || model.IsEmpty(value)
	})
	item, err := form.ReadNew(r, creation)
	if err != nil {
		return nil, err
	}
	return item, putFields(form, item, given, kept)
}

// putFields sets the read-only fields that have a shape, as far as they are given.
func putFields[T any](form *rest.Form[T], item *T, given model.Object, shapes rest.Members) error {
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if model.IsEmpty(given[name]) {
			continue
		}
		value, err := shapes[name](name, given[name])
		if err != nil {
			return err
		}
		form.Field(name).Value.Put(item, value)
	}
	return nil
}

// importer imports the items of a resource that belongs to no node. An item that is already here stays as it is.
type importer[T any] struct {
	form  *rest.Form[T]
	kind  catalog.Kind[T]
	rules *intake.Resource[T]
	// kept are the read-only fields that the import keeps.
	kept rest.Members
}

func (im importer[T]) handler(h *Handlers) rest.Handler {
	return func(r *rest.Request) (any, error) {
		// This comes before the checks, so that an item with masked secrets passes once it has been made here by hand.
		given, _ := r.Body.(model.Object)
		if id, valid := rest.ParseUUID(model.Text(given, "uuid")); valid {
			if _, err := im.kind.Find(r.Ctx, h.scope(r), catalog.ByUUID(id)); !model.Refused(err, model.NotFound) {
				return importAnswer(importing.Result{Outcome: importing.Unchanged}), err
			}
		}
		item, err := readShown(r, im.form, r.Body, im.kept)
		if err != nil {
			return nil, err
		}
		err = im.rules.Import(r.Ctx, h.intake, item, r.Args.Flag("dry_run"), r.Caller())
		return importAnswer(importing.Result{Outcome: importing.Imported}), err
	}
}

func (h *Handlers) importRule(r *rest.Request) (any, error) {
	answer, err := importer[model.InspectionRule]{
		form: &v1.InspectionRuleForm, kind: catalog.InspectionRules, rules: intake.InspectionRules,
	}.handler(h)(r)
	given, _ := r.Body.(model.Object)
	if model.Refused(err, model.Invalid) && given["sensitive"] == true && model.IsEmpty(given["actions"]) {
		return nil, rest.Invalid("Ironic hides the conditions and actions of a sensitive rule. " +
			"Create it here by hand, with the same UUID.")
	}
	return answer, err
}

var allocationResult = rest.Members{"state": rest.AnyText, "last_error": rest.AnyText}
