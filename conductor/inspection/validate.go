package inspection

import (
	"errors"
	"fmt"
	"strings"

	"unironic/db/model"
)

// ValidateRule returns a model.Refusal for a rule that could never run. Arguments that hold
// references are checked when the rule runs.
func ValidateRule(rule *model.InspectionRule) error {
	if err := validateRule(rule); err != nil {
		return model.Refuse(model.Invalid, "Invalid inspection rule: %v.", err)
	}
	return nil
}

func validateRule(rule *model.InspectionRule) error {
	const maxPriority = 9999
	switch {
	case rule.Priority < 0 || rule.Priority > maxPriority:
		return fmt.Errorf("priority must be from 0 to %d", maxPriority)
	case len(rule.Actions) == 0:
		return errors.New("it needs one or more actions")
	}
	for _, source := range rule.Conditions {
		condition, err := parseCondition(source)
		if err != nil {
			return err
		}
		if err := condition.checkLiterals(); err != nil {
			return err
		}
	}
	for _, source := range rule.Actions {
		action, err := parseAction(source)
		if err != nil {
			return err
		}
		if err := action.checkLiterals(); err != nil {
			return err
		}
	}
	return nil
}

func (op operation) checkLiterals() error {
	for name, value := range op.args {
		text := pythonText(value)
		if strings.Contains(text, "{") && (name != "regex" || len(op.loop) > 0) {
			continue
		}
		var err error
		switch {
		case name == "regex":
			_, err = compile(text)
		case name == "subnet":
			_, err = parseSubnet(text)
		case name == "level":
			_, err = parseLevel(text)
		case name == "path" && strings.HasSuffix(op.name, "-port-attribute"):
			_, _, err = portFields(&model.Port{}).writable(text)
		case name == "path" && strings.HasSuffix(op.name, "-attribute"):
			_, _, err = nodeFields(&model.Node{}).writable(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", op.name, err)
		}
	}
	return nil
}
