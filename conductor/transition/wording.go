package transition

import (
	"fmt"
	"strings"

	"unironic/db/model"
)

// QuoteReason makes a sentence of a client's reason, or of its absence.
func QuoteReason(reason *string) string {
	if IsBlank(reason) {
		return "No reason was given."
	}
	return "The reason given: " + *reason
}

func IsBlank(text *string) bool { return text == nil || strings.TrimSpace(*text) == "" }

// StepLabel names where a plan is, for a person.
func StepLabel(plan *model.Plan) string {
	switch step := plan.Current(); {
	case step == nil:
		return "finish"
	case step.Requested != nil:
		return fmt.Sprintf("%s (%s)", step.Requested, step.Name)
	default:
		return step.Name
	}
}

// Capitalised makes the first letter upper case, if it is ASCII.
func Capitalised(phrase string) string {
	if phrase == "" || phrase[0] < 'a' || phrase[0] > 'z' {
		return phrase
	}
	return string(phrase[0]-'a'+'A') + phrase[1:]
}
