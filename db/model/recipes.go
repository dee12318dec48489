package model

// DeployTemplate is a list of deploy steps, named after the trait that selects it.
type DeployTemplate struct {
	Record
	Name string
	// Steps have the members interface, step, args and priority.
	Steps []Object
	Extra Object
}

// Runbook is a list of clean or service steps, approved for the nodes that share a trait with it.
type Runbook struct {
	Record
	Name           string
	Description    *string
	Owner          *string
	Public         bool
	DisableRamdisk bool
	Traits         []string
	// Steps have the members interface, step, args and order.
	Steps []Object
	Extra Object
}

// InspectionRule is what to do with a node whose inventory meets the conditions.
type InspectionRule struct {
	Record
	Description *string
	Phase       string
	Priority    int64
	// Sensitive hides the conditions and actions from clients.
	Sensitive  bool
	Conditions []Object
	Actions    []Object
}
