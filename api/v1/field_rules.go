package v1

import (
	"slices"
	"strings"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/boolean"
)

// nodeFieldRules says who may patch a field. The interfaces go with the driver, and any other field takes Operate.
var nodeFieldRules = map[string]*access.Rule{
	"instance_info": access.Provision, "instance_name": access.Provision, "maintenance": access.Provision,

	"driver_info": access.Configure, "properties": access.Configure, "name": access.Configure,
	"instance_uuid": access.Configure, "lessee": access.Configure, "network_data": access.Configure,
	"retired": access.Configure, "retired_reason": access.Configure,

	"driver": access.Manage,

	"owner": access.Assign, "conductor_group": access.Assign, "parent_node": access.Assign,

	"shard": access.Administer, "chassis_uuid": access.Administer, "disable_power_off": access.Administer,
}

// nodePatchRules returns at least one rule.
func nodePatchRules(operations rest.Patch) []*access.Rule {
	if len(operations) == 0 {
		return []*access.Rule{access.Operate}
	}
	var rules []*access.Rule
	for _, operation := range operations {
		field := operation.Path[0]
		rule := nodeFieldRules[field]
		switch on, isBool := boolean.Parse(operation.Value); {
		case rule != nil:
		case strings.HasSuffix(field, "_interface"):
			rule = access.Manage
		case field == "automated_clean" && isBool && !on:
			rule = access.Administer
		default:
			rule = access.Operate
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// What a lessee is shown in place of a field, in Ironic's words.
var (
	redactedReservation  = "** Redacted - requires baremetal:node:get:reservation permission. **"
	redactedDriverInfo   = model.Object{"content": "** Redacted - requires baremetal:node:get:driver_info permission. **"}
	redactedInternalInfo = model.Object{
		"content": "** Redacted - Requires baremetal:node:get:driver_internal_info permission. **",
	}
)

// shownIf binds a field of a node that some callers get a stand-in for. Their patch of it starts from the stand-in too.
func shownIf(sees func(model.Sight) bool, standIn any, binding rest.Binding[node]) rest.Binding[node] {
	stored := binding.Get
	binding.Get = func(r *rest.Request, n *node) any {
		if !sees(n.SeenBy(r.Rights)) {
			return standIn
		}
		return stored(r, n)
	}
	return binding
}

func lastError() rest.Binding[node] {
	binding := rest.Blankable(nil, func(n *node) *string { return &n.LastError })
	binding.Get = func(r *rest.Request, n *node) any { return rest.OrNull(n.SeenBy(r.Rights).LastError(n.LastError)) }
	return binding
}

func maintenanceReason() rest.Binding[node] {
	binding := rest.Optional(nil, func(n *node) **string { return &n.MaintenanceReason })
	binding.Get = func(r *rest.Request, n *node) any {
		if n.MaintenanceReason == nil {
			return nil
		}
		return n.SeenBy(r.Rights).MaintenanceReason(*n.MaintenanceReason, n.Fault)
	}
	return binding
}
