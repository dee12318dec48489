package inspection

import (
	"errors"

	"unironic/db/model"
)

const (
	phaseEarly      = "early"
	phasePreprocess = "preprocess"
	phaseMain       = "main"
)

var errUnbuilt = errors.New("inspection rules are not built yet")

// ValidateRule returns a model.Refusal for a rule that cannot run.
func ValidateRule(*model.InspectionRule) error { return errUnbuilt }

func (i *inspection) runRules(rules []*model.InspectionRule, _ string) error {
	if len(rules) > 0 {
		return errUnbuilt
	}
	return nil
}
func (i *inspection) parseLLDP([]nic)                       {}
func parentOf(model.Object, []string) (model.Object, error) { return nil, errUnbuilt }
