package db

import "unironic/db/model"

// DeployTemplates holds lists of deploy steps.
var DeployTemplates = newTable("deploy_templates", "Deploy template",
	func(t *model.DeployTemplate) *model.Record { return &t.Record },
	[]tableColumn[model.DeployTemplate]{
		{name: "name", field: func(t *model.DeployTemplate) any { return &t.Name }},
		{name: "steps", field: func(t *model.DeployTemplate) any { return &t.Steps }, sealed: true},
		{name: "extra", field: func(t *model.DeployTemplate) any { return &t.Extra }},
	})

// Runbooks holds lists of clean and service steps.
var Runbooks = newTable("runbooks", "Runbook",
	func(r *model.Runbook) *model.Record { return &r.Record },
	[]tableColumn[model.Runbook]{
		{name: "name", field: func(r *model.Runbook) any { return &r.Name }},
		{name: "description", field: func(r *model.Runbook) any { return &r.Description }},
		{name: "owner", field: func(r *model.Runbook) any { return &r.Owner }},
		{name: "public", field: func(r *model.Runbook) any { return &r.Public }},
		{name: "disable_ramdisk", field: func(r *model.Runbook) any { return &r.DisableRamdisk }},
		{name: "traits", field: func(r *model.Runbook) any { return &r.Traits }},
		{name: "steps", field: func(r *model.Runbook) any { return &r.Steps }, sealed: true},
		{name: "extra", field: func(r *model.Runbook) any { return &r.Extra }},
	})

// InspectionRules holds the rules for inventories.
var InspectionRules = newTable("inspection_rules", "Inspection rule",
	func(r *model.InspectionRule) *model.Record { return &r.Record },
	[]tableColumn[model.InspectionRule]{
		{name: "description", field: func(r *model.InspectionRule) any { return &r.Description }},
		{name: "phase", field: func(r *model.InspectionRule) any { return &r.Phase }},
		{name: "priority", field: func(r *model.InspectionRule) any { return &r.Priority }},
		{name: "sensitive", field: func(r *model.InspectionRule) any { return &r.Sensitive }},
		{name: "conditions", field: func(r *model.InspectionRule) any { return &r.Conditions }, sealed: true},
		{name: "actions", field: func(r *model.InspectionRule) any { return &r.Actions }, sealed: true},
	})
