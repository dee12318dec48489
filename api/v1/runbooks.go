package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

type runbook = model.Runbook

// runbookTraitsSince is the version from which a runbook has traits, and its name need not be one.
const runbookTraitsSince = 112

var RunbookForm = rest.Form[runbook]{
	Fields: withRecord("runbooks", []rest.Field[runbook]{
		{Name: "name", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.LogicalName, func(b *runbook) *string { return &b.Name })},
		{Name: "steps", Set: rest.OnWrite, Required: true, Value: rest.Items(distinctSteps(runbookStep), func(b *runbook) *[]model.Object { return &b.Steps })},
		{Name: "disable_ramdisk", Set: rest.OnWrite, Value: rest.Plain(rest.StrictBool, func(b *runbook) *bool { return &b.DisableRamdisk })},
		{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(b *runbook) *model.Object { return &b.Extra })},
		{Name: "public", Set: rest.OnWrite, Value: rest.Plain(rest.StrictBool, func(b *runbook) *bool { return &b.Public })},
		{Name: "owner", Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(b *runbook) **string { return &b.Owner })},
		{
			Name: "description", Since: runbookTraitsSince, EarlyStatus: http.StatusBadRequest, Set: rest.OnWrite,
			Value: rest.Optional(rest.ShortText, func(b *runbook) **string { return &b.Description }),
		},
		{Name: "traits", Since: runbookTraitsSince, EarlyStatus: http.StatusBadRequest, Value: rest.Items(nil, func(b *runbook) *[]string { return &b.Traits })},
	}),
	Redact: func(_ *rest.Request, b runbook) *runbook {
		b.Steps = maskedSteps(b.Steps)
		return &b
	},
}

var runbooks = resource[runbook]{
	list: list[runbook]{
		Form: &RunbookForm, Path: "runbooks", Short: []string{"uuid", "name"},
		Filters: []filter[runbook]{{Name: "project", Shape: rest.AnyText, Where: by(catalog.RunbooksOfProject)}},
	},
	kind: catalog.Runbooks, named: true, rules: intake.Runbooks,
	access: accessRules{access.Browse, access.CreateRunbook, access.WriteRunbook, access.WriteRunbook},
	owner:  func(b *runbook) *string { return b.Owner },
	narrow: func(_ *Handlers, r *rest.Request) ([]catalog.Filter[runbook], error) {
		return nil, requireOwnProject(r, "project")
	},
	checkNew: completeRunbook,
	checkPatch: func(r *rest.Request, operations rest.Patch) error {
		if named := operations.Fields(); named["owner"] || named["public"] {
			return r.PermitAlso(access.Holders{}, access.PublishRunbook)
		}
		return nil
	},
}

// completeRunbook gives a project's new runbook its owner.
func completeRunbook(r *rest.Request, b *runbook) (err error) {
	if r.Version < runbookTraitsSince {
		if _, err := TraitName("name", b.Name); err != nil {
			return err
		}
	}
	if b.Public && !r.Rights.MayEverywhere(access.CreateRunbook) {
		return rest.Invalid("A project cannot create a public runbook. That takes %s.", access.PublishRunbook.Needs())
	}
	b.Owner, err = r.OwnerOfNew(b.Owner, model.Invalid)
	return err
}

func (h *Handlers) runbookRoutes() []rest.Route {
	traits := traitHolder{
		parent: "runbooks", param: "id", rule: access.WriteRunbook,
		read: func(r *rest.Request) ([]string, error) {
			found, err := runbooks.find(h, r, r.Param("id"))
			if err != nil {
				return nil, err
			}
			return found.Traits, nil
		},
		edit: func(r *rest.Request, edit intake.TraitEdit) error {
			found, err := runbooks.permitted(h, r)
			if err != nil {
				return err
			}
			return h.intake.EditRunbookTraits(r.Ctx, found, edit, r.Caller())
		},
	}
	return slices.Concat(
		rest.SinceOrNotAllowed(92, append(runbooks.itemRoutes(h), runbooks.listRoute(h, ""))...),
		rest.Since(runbookTraitsSince, traits.routes()...))
}
