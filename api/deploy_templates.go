package api

import (
	"unironic/db"
	"unironic/db/model"
)

type template = model.DeployTemplate

var deployTemplates = resource[template]{
	collection: collection[template]{
		view: &db.DeployTemplates.View, path: "deploy_templates", named: true, short: []string{"uuid", "name"},
		form: form[template]{
			fields: withRecord(db.DeployTemplates.Record, "deploy_templates", []field[template]{
				{name: "name", set: onWrite, required: true, is: plain(traitName, func(t *template) *string { return &t.Name })},
				{
					name: "steps", set: onWrite, required: true,
					is: list(distinctSteps(deployStep), func(t *template) *[]model.Object { return &t.Steps }),
				},
				{name: "extra", set: onWrite, is: object(anyObject, func(t *template) *model.Object { return &t.Extra })},
			}),
			redact: func(t template) *template {
				t.Steps = maskedSteps(t.Steps)
				return &t
			},
		},
	},
	table: db.DeployTemplates,
}

func deployTemplateRoutes() []route {
	create := deployTemplates.createRoute()
	create.handle = createDeployTemplate
	return sinceOrNotAllowed(55,
		deployTemplates.listRoute(""), create, deployTemplates.showRoute(), deployTemplates.patchRoute(), deployTemplates.deleteRoute())
}

// createDeployTemplate takes a description and drops it, as Ironic does.
func createDeployTemplate(c *call) (any, error) {
	body, _ := c.body.(model.Object)
	if _, err := orNothing(label)("description", body["description"]); err != nil {
		return nil, err
	}
	delete(body, "description")
	return deployTemplates.create(c, c.body)
}
