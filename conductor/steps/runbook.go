package steps

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/audit"
	"unironic/conductor/plan"
	"unironic/db/model"
)

// loadRunbook becomes the rest of an automated cleaning. It never falls back on other steps: a node whose runbook is
// missing or unfit must not become available.
func (r *Run) loadRunbook(ctx context.Context) (Result, error) {
	name, chosenBy := r.CleaningRunbooks.For(r.Node)
	switch {
	case name == "" && r.CleaningRunbooks.Source == plan.SourceRunbook:
		return done, errors.New("--cleaning-step-source is runbook, and no runbook is set for this node. " +
			"Name one with --cleaning-runbook, or in driver_info with --cleaning-runbook-from-node")
	case name == "":
		return done, errors.New("a runbook was set for this node when the cleaning began, and none is now. " +
			"Give all conductors of its group the same flags, and try again")
	}
	runbook, err := r.Store.Runbook(ctx, name)
	if model.Refused(err, model.NotFound) {
		return done, fmt.Errorf("there is no runbook %q, which %s names", model.Brief(name), chosenBy)
	} else if err != nil {
		return done, err
	}
	if err := plan.CheckRunbook(runbook, r.Node, r.CleaningRunbooks.IgnoreTraits); err != nil {
		return done, fmt.Errorf("%s names a runbook that cannot be used. %w", chosenBy, err)
	}
	steps := plan.UseRunbook(r.Node, r.Plan, runbook)
	r.audit(new(audit.RunbookStarted(r.Plan)))
	return expand(steps...), nil
}
