package api

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"unironic/conductor/inspection"
	"unironic/db"
	"unironic/db/model"
)

type rule = model.InspectionRule

// Ironic's links to a rule say "inspection".
var ruleForm = form[rule]{
	blank: func() *rule { return &rule{Phase: "main"} },
	fields: withRecord(db.InspectionRules.Record, "inspection", []field[rule]{
		{name: "description", set: onWrite, is: optional(label, func(r *rule) **string { return &r.Description })},
		{name: "priority", set: onWrite, is: number(integer(0, 9999), func(r *rule) *int64 { return &r.Priority })},
		{name: "phase", set: onWrite, is: plain(oneOf("main"), func(r *rule) *string { return &r.Phase })},
		{name: "sensitive", set: onWrite, is: plain(strictBool, func(r *rule) *bool { return &r.Sensitive })},
		{name: "conditions", set: onWrite, is: ruleParts(listOf(0, ruleCondition), func(r *rule) *[]model.Object { return &r.Conditions })},
		{name: "actions", set: onWrite, required: true, is: ruleParts(listOf(1, ruleAction), func(r *rule) *[]model.Object { return &r.Actions })},
	}),
	redact: func(r rule) *rule {
		if r.Sensitive {
			r.Conditions, r.Actions = nil, nil
		}
		return &r
	},
}

var inspectionRules = resource[rule]{
	collection: collection[rule]{
		form: ruleForm, view: &db.InspectionRules.View, path: "inspection_rules", short: []string{"uuid", "priority", "phase", "description"},
		filters: []filter{{name: "phase", shape: anyText, where: equals("phase")}},
	},
	table: db.InspectionRules,
	admit: func(ch *change[rule]) error {
		if ch.changed["sensitive"] && !ch.item.Sensitive {
			return invalid("An inspection rule cannot have its sensitive flag unset.")
		}
		return inspection.ValidateRule(ch.item)
	},
}

func inspectionRuleRoutes() []route {
	return sinceOrNotAllowed(96, append(inspectionRules.itemRoutes(), inspectionRules.listRoute(""))...)
}

// ruleParts shows the conditions and actions of a redacted rule, which alone has no actions, as null.
func ruleParts(check shape, at func(*rule) *[]model.Object) binding[rule] {
	parts := list(check, at)
	stored := parts.get
	parts.get = func(c *call, r *rule) any {
		if r.Sensitive && r.Actions == nil {
			return nil
		}
		return stored(c, r)
	}
	return parts
}

// Each operator's arguments, in their order. The optional ones end in a question mark.
var (
	ruleCondition = ruleOperation(true, map[string]string{
		"eq": "values force_strings?", "lt": "values force_strings?", "gt": "values force_strings?",
		"is-empty": "value", "is-none": "value", "is-true": "value", "is-false": "value",
		"in-net": "address subnet", "matches": "value regex", "contains": "value regex", "one-of": "value values?",
	})
	ruleAction = ruleOperation(false, map[string]string{
		"fail": "msg", "log": "msg level?", "add-trait": "name", "remove-trait": "name",
		"set-capability": "name value", "unset-capability": "name",
		"set-attribute": "path value", "extend-attribute": "path value unique?", "del-attribute": "path",
		"set-plugin-data": "path value", "extend-plugin-data": "path value unique?", "unset-plugin-data": "path",
		"set-port-attribute": "port_id path value", "extend-port-attribute": "port_id path value unique?", "del-port-attribute": "port_id path",
	})
)

// ruleOperation is a condition, which "!" may invert, or an action. It keeps the members that count.
func ruleOperation(condition bool, signatures map[string]string) shape {
	operators := slices.Sorted(maps.Keys(signatures))
	listOrObject := either("a list or an object", listOf(0, anything), anyObject)
	known := members{"args": listOrObject, "loop": listOrObject}
	if condition {
		known["multiple"] = oneOf("any", "all", "first", "last")
		for _, operator := range slices.Clone(operators) {
			operators = append(operators, "!"+operator)
		}
	}
	known["op"] = oneOf(operators...)
	return func(name string, value any) (any, error) {
		if given, _ := value.(model.Object); !condition && given["op"] == "api-call" {
			return nil, model.Refuse(model.Unsupported, "The action api-call is not supported.")
		}
		if _, err := objectWith(known, "op", "args")(name, value); err != nil {
			return nil, err
		}
		given := values(value.(model.Object))
		kept := model.Object{"op": given["op"], "args": given["args"]}
		if !model.IsEmpty(given["loop"]) {
			kept["loop"] = given["loop"]
			if condition {
				kept["multiple"] = cmp.Or(given.text("multiple"), "any")
			}
		}
		return kept, checkSignature(name+".args", given["args"], signatures[strings.TrimPrefix(given.text("op"), "!")])
	}
}

func checkSignature(name string, args any, signature string) error {
	known, required := members{}, []string{}
	for word := range strings.FieldsSeq(signature) {
		parameter, optional := strings.CutSuffix(word, "?")
		if known[parameter] = anything; !optional {
			required = append(required, parameter)
		}
	}
	check := objectOf(known, required...)
	if _, positional := args.([]any); positional {
		check = listOf(len(required), anything)
	}
	_, err := check(name, args)
	return err
}
