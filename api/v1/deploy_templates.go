package v1

import (
	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
)

type template = model.DeployTemplate

var DeployTemplateForm = rest.Form[template]{
	Fields: withRecord("deploy_templates", []rest.Field[template]{
		{Name: "name", Set: rest.OnWrite, Required: true, Value: rest.Plain(TraitName, func(t *template) *string { return &t.Name })},
		{
			Name: "steps", Set: rest.OnWrite, Required: true,
			Value: rest.Items(distinctSteps(deployStep), func(t *template) *[]model.Object { return &t.Steps }),
		},
		{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(t *template) *model.Object { return &t.Extra })},
	}),
	Redact: func(_ *rest.Request, t template) *template {
		t.Steps = maskedSteps(t.Steps)
		return &t
	},
}

var deployTemplates = resource[template]{
	list: list[template]{Form: &DeployTemplateForm, Path: "deploy_templates", Short: []string{"uuid", "name"}},
	kind: catalog.DeployTemplates, named: true, access: ofSystem, rules: intake.DeployTemplates,
}

func (h *Handlers) deployTemplateRoutes() []rest.Route {
	create := deployTemplates.createRoute(h)
	create.Handle = h.createDeployTemplate
	return rest.SinceOrNotAllowed(55,
		deployTemplates.listRoute(h, ""), create, deployTemplates.showRoute(h), deployTemplates.patchRoute(h),
		deployTemplates.deleteRoute(h))
}

// createDeployTemplate takes a description and drops it, as Ironic does.
func (h *Handlers) createDeployTemplate(r *rest.Request) (any, error) {
	body, _ := r.Body.(model.Object)
	if _, err := rest.Nullable(rest.ShortText)("description", body["description"]); err != nil {
		return nil, err
	}
	delete(body, "description")
	return deployTemplates.create(h, r)
}
