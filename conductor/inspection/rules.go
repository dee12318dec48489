package inspection

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
)

// verdict is the message of a fail action.
type verdict string

func (v verdict) Error() string { return string(v) }

// runRules runs the rules, highest priority first, and stops at the first that fails.
func (i *inspection) runRules(rules []*model.InspectionRule) error {
	rules = slices.Clone(rules)
	slices.SortStableFunc(rules, func(a, b *model.InspectionRule) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, rule := range rules {
		if slices.ContainsFunc(slices.Concat(rule.Conditions, rule.Actions), model.IsUnreadable) {
			return fmt.Errorf("the stored inspection rule %s cannot be decoded; set it again, or delete it", rule.UUID)
		}
		if err := i.runRule(rule); err != nil {
			if _, meant := errors.AsType[verdict](err); rule.Sensitive && !meant {
				return fmt.Errorf("inspection rule %s could not run; the cause is hidden because the rule is sensitive",
					rule.UUID)
			}
			return fmt.Errorf("inspection rule %s: %w", rule.UUID, err)
		}
	}
	return nil
}

func (i *inspection) runRule(rule *model.InspectionRule) error {
	i.rule = rule
	for _, source := range rule.Conditions {
		condition, err := parseCondition(source)
		if err != nil {
			return err
		}
		holds, err := condition.holds(scope{inspection: i, secrets: rule.Sensitive})
		if err != nil {
			return fmt.Errorf("%s: %w", condition.name, err)
		}
		if !holds {
			return nil
		}
	}
	for _, source := range rule.Actions {
		action, err := parseAction(source)
		if err != nil {
			return err
		}
		// Messages end up in logs and in last_error, so they never see a secret.
		s := scope{inspection: i, secrets: rule.Sensitive && action.args["msg"] == nil}
		s.unresolved = func() {
			i.warn("inspection rule %s refers to a missing value, which was left as written", rule.UUID)
		}
		for _, s := range s.each(action.loop) {
			if err := action.run(i, object(s.expand(action.args))); err != nil {
				return fmt.Errorf("%s: %w", action.name, err)
			}
		}
	}
	return nil
}

// operation is what conditions and actions have in common.
type operation struct {
	name string
	args model.Object
	loop []any
}

// parseOperation names the arguments by the signature, in which an optional one ends in "?".
func parseOperation(name, signature string, source model.Object) (operation, error) {
	op := operation{name: name, args: model.Object{}}
	parameters := strings.Fields(strings.ReplaceAll(signature, "?", ""))
	switch given := source["args"].(type) {
	case model.Object:
		op.args = given
	case []any:
		// A comparison may be given its values directly.
		if parameters[0] == "values" && len(given) > 0 && list(given[0]) == nil {
			given = []any{given}
		}
		for index, value := range given[:min(len(given), len(parameters))] {
			op.args[parameters[index]] = value
		}
	default:
		return op, fmt.Errorf("%s: args must be a list or an object", name)
	}
	for _, required := range parameters[:len(parameters)-strings.Count(signature, "?")] {
		if _, ok := op.args[required]; !ok {
			return op, fmt.Errorf("%s: the argument %s is missing", name, required)
		}
	}
	for given := range op.args {
		if !slices.Contains(parameters, given) {
			return op, fmt.Errorf("%s: there is no argument %q", name, given)
		}
	}

	switch loop := source["loop"].(type) {
	case nil:
	case []any:
		op.loop = loop
	case model.Object:
		if len(loop) > 0 {
			op.loop = []any{loop}
		}
	default:
		return op, fmt.Errorf("%s: loop must be a list or an object", name)
	}
	return op, nil
}
