package audit

import (
	"fmt"
	"reflect"
	"strings"

	"unironic/db/model"
)

// Entry is an event of the history, without its actor.
type Entry struct {
	// Type is set if it is one of Ironic's.
	Type       string
	Code, Text string
	Severity   model.Severity
}

// StepFinished is for a plan whose cursor has just moved past a step that did not fail it. It returns nil unless that
// was the last part of a requested step.
func StepFinished(work *model.Plan) *Entry {
	ended := work.Steps[work.Next-1].Requested
	if next := work.Current(); ended == nil || next != nil && reflect.DeepEqual(next.Requested, ended) {
		return nil
	}
	text := "Step " + ended.String()
	if work.Runbook != "" {
		text += " of runbook " + work.Runbook
	}
	if ended.OnChildren {
		text += ", which is for child nodes,"
	}
	return &Entry{Code: "step_finished", Text: text + " is done."}
}

// RunbookStarted is for a plan that has the steps of a runbook.
func RunbookStarted(work *model.Plan) Entry {
	return Entry{
		Code: "runbook_started",
		Text: fmt.Sprintf("Runbook %s begins. Its steps: %s.", work.Runbook, strings.Join(names(work.RequestedSteps), ", ")),
	}
}

func names(steps []model.RequestedStep) []string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.String()
	}
	return names
}
