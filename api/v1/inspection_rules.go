package v1

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/redact"
)

type rule = model.InspectionRule

// Ironic's links to a rule say "inspection".
var InspectionRuleForm = rest.Form[rule]{
	Defaults: func() *rule { return &rule{Phase: "main"} },
	Fields: withRecord("inspection", []rest.Field[rule]{
		{Name: "description", Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(item *rule) **string { return &item.Description })},
		{Name: "priority", Set: rest.OnWrite, Value: rest.Number(rest.Integer(0, 9999), func(item *rule) *int64 { return &item.Priority })},
		{Name: "phase", Set: rest.OnWrite, Value: rest.Plain(rest.OneOf("main"), func(item *rule) *string { return &item.Phase })},
		{Name: "sensitive", Set: rest.OnWrite, Value: rest.Plain(rest.StrictBool, func(item *rule) *bool { return &item.Sensitive })},
		{Name: "conditions", Set: rest.OnWrite, Value: ruleParts(rest.ListOf(0, ruleCondition), func(item *rule) *[]model.Object { return &item.Conditions })},
		{Name: "actions", Set: rest.OnWrite, Required: true, Value: ruleParts(rest.ListOf(1, ruleAction), func(item *rule) *[]model.Object { return &item.Actions })},
	}),
	Redact: func(r *rest.Request, item rule) *rule {
		if item.Sensitive {
			item.Conditions, item.Actions = nil, nil
		} else if r.HidesSecrets {
			item.Conditions, item.Actions = withoutSecretOperands(item.Conditions), withoutSecretOperands(item.Actions)
		}
		return &item
	},
}

var inspectionRules = resource[rule]{
	list: list[rule]{
		Form: &InspectionRuleForm, Path: "inspection_rules",
		Short:   []string{"uuid", "priority", "phase", "description"},
		Filters: []filter[rule]{{Name: "phase", Shape: rest.AnyText, Where: by(catalog.InspectionRulePhase.Is)}},
	},
	kind: catalog.InspectionRules, access: ofSystem, rules: intake.InspectionRules,
}

func (h *Handlers) inspectionRuleRoutes() []rest.Route {
	return rest.SinceOrNotAllowed(96, append(inspectionRules.itemRoutes(h), inspectionRules.listRoute(h, ""))...)
}

// withoutSecretOperands hides what an operation assigns to a secret's path, or compares with it.
func withoutSecretOperands(operations []model.Object) []model.Object {
	shown := make([]model.Object, len(operations))
	for i, operation := range operations {
		operands := maps.Clone(operation)
		maps.DeleteFunc(operands, func(key string, _ any) bool { return key != "args" && key != "loop" })
		shown[i] = maps.Clone(operation)
		if operation["op"] == "api-call" { // Its secret may be in any header, or in the URL's path.
			maps.Copy(shown[i], redact.Whole(operands))
		} else {
			maps.Copy(shown[i], redact.Operands(operands))
		}
	}
	return shown
}

// ruleParts binds the conditions or the actions. Both show as null in a redacted rule, the only kind with no actions.
func ruleParts(check rest.Shape, at func(*rule) *[]model.Object) rest.Binding[rule] {
	parts := rest.Items(check, at)
	stored := parts.Get
	parts.Get = func(r *rest.Request, item *rule) any {
		if item.Sensitive && item.Actions == nil {
			return nil
		}
		return stored(r, item)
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
		"set-capability": "name value", "unset-capability": "name", "set-attribute": "path value",
		"extend-attribute": "path value unique?", "del-attribute": "path", "set-plugin-data": "path value",
		"extend-plugin-data": "path value unique?", "unset-plugin-data": "path",
		"set-port-attribute": "port_id path value", "extend-port-attribute": "port_id path value unique?",
		"del-port-attribute": "port_id path", "api-call": "url headers? proxies? timeout? retries? backoff_factor?",
	})
)

// ruleOperation is a condition, which "!" may invert, or an action. It keeps the members that count.
func ruleOperation(condition bool, signatures map[string]string) rest.Shape {
	operators := slices.Sorted(maps.Keys(signatures))
	listOrObject := rest.Either("a list or an object", rest.ListOf(0, rest.Anything), rest.AnyObject)
	known := rest.Members{"args": listOrObject, "loop": listOrObject}
	if condition {
		known["multiple"] = rest.OneOf("any", "all", "first", "last")
		for _, operator := range slices.Clone(operators) {
			operators = append(operators, "!"+operator)
		}
	}
	known["op"] = rest.OneOf(operators...)
	return func(name string, value any) (any, error) {
		if _, err := rest.ObjectWith(known, "op", "args")(name, value); err != nil {
			return nil, err
		}
		given := rest.Values(value.(model.Object))
		kept := model.Object{"op": given["op"], "args": given["args"]}
		if !model.IsEmpty(given["loop"]) {
			kept["loop"] = given["loop"]
			if condition {
				kept["multiple"] = cmp.Or(given.Text("multiple"), "any")
			}
		}
		return kept, checkSignature(name+".args", given["args"], signatures[strings.TrimPrefix(given.Text("op"), "!")])
	}
}

func checkSignature(name string, args any, signature string) error {
	known, required := rest.Members{}, []string{}
	for word := range strings.FieldsSeq(signature) {
		parameter, optional := strings.CutSuffix(word, "?")
		if known[parameter] = rest.Anything; !optional {
			required = append(required, parameter)
		}
	}
	check := rest.ObjectOf(known, required...)
	if _, positional := args.([]any); positional {
		check = rest.ListOf(len(required), rest.Anything)
	}
	_, err := check(name, args)
	return err
}
