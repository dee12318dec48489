package intake

import (
	"context"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

// DeployTemplates holds the rules for deploy templates.
var DeployTemplates = &Resource[model.DeployTemplate]{
	table:       db.DeployTemplates,
	checkImport: func(template *model.DeployTemplate) error { return requireUnmaskedSteps(template.Steps) },
}

// instanceTraits returns the traits that instance_info asks for, which the node must have.
func instanceTraits(node *model.Node) ([]string, error) {
	given := node.InstanceInfo["traits"]
	list, isList := given.([]any)
	if given != nil && !isList {
		return nil, invalid("traits in instance_info must be a list of strings.")
	}
	traits := make([]string, len(list))
	for i, item := range list {
		if traits[i], _ = item.(string); !slices.Contains(node.Traits, traits[i]) {
			return nil, invalid("instance_info asks for the trait %.255q, which node %s does not have.", traits[i],
				node.Label())
		}
	}
	return traits, nil
}

// templateSteps returns the steps of the deploy templates that the instance's traits name.
func templateSteps(ctx context.Context, tx *db.Tx, node *model.Node) ([]model.RequestedStep, error) {
	traits, err := instanceTraits(node)
	if err != nil || len(traits) == 0 {
		return nil, err
	}
	templates, err := db.DeployTemplates.List(ctx, tx, db.Page{}, db.OneOf("name", traits))
	var requested []model.RequestedStep
	for _, template := range templates {
		if slices.ContainsFunc(template.Steps, model.IsUnreadable) {
			return nil, invalid("The stored steps of deploy template %s cannot be decoded. Set them again.",
				template.Name)
		}
		requested = append(requested, model.RequestedStepsOf(template.Steps)...)
	}
	return requested, err
}
