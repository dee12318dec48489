package api

import (
	"net/http"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

type runbook = model.Runbook

// runbookTraitsSince is the version from which a runbook has traits, and its name need not be one.
const runbookTraitsSince = 112

var runbookForm = form[runbook]{
	fields: withRecord(db.Runbooks.Record, "runbooks", []field[runbook]{
		{name: "name", set: onWrite, required: true, is: plain(logicalName, func(r *runbook) *string { return &r.Name })},
		{name: "steps", set: onWrite, required: true, is: list(distinctSteps(runbookStep), func(r *runbook) *[]model.Object { return &r.Steps })},
		{name: "disable_ramdisk", set: onWrite, is: plain(strictBool, func(r *runbook) *bool { return &r.DisableRamdisk })},
		{name: "extra", set: onWrite, is: object(anyObject, func(r *runbook) *model.Object { return &r.Extra })},
		{name: "public", set: onWrite, is: plain(strictBool, func(r *runbook) *bool { return &r.Public })},
		{name: "owner", set: onWrite, is: optional(label, func(r *runbook) **string { return &r.Owner })},
		{
			name: "description", since: runbookTraitsSince, early: http.StatusBadRequest, set: onWrite,
			is: optional(label, func(r *runbook) **string { return &r.Description }),
		},
		{name: "traits", since: runbookTraitsSince, early: http.StatusBadRequest, is: list(nil, func(r *runbook) *[]string { return &r.Traits })},
	}),
	redact: func(r runbook) *runbook {
		r.Steps = maskedSteps(r.Steps)
		return &r
	},
}

var runbooks = resource[runbook]{
	collection: collection[runbook]{form: runbookForm, view: &db.Runbooks.View, path: "runbooks", named: true, short: []string{"uuid", "name"}},
	table:      db.Runbooks,
	admit:      admitRunbook,
}

func runbookRoutes() []route {
	traits := traitHolder{
		parent: "runbooks", param: "id", forgiving: true,
		read: func(c *call) ([]string, error) {
			found, err := runbooks.find(c, c.store, c.param("id"))
			if err != nil {
				return nil, err
			}
			return found.Traits, nil
		},
		edit: editRunbookTraits,
	}
	return append(sinceOrNotAllowed(92, append(runbooks.itemRoutes(), runbooks.listRoute(""))...), since(runbookTraitsSince, traits.routes()...)...)
}

func editRunbookTraits(c *call, edit func([]string) ([]string, error)) error {
	found, err := runbooks.find(c, c.store, c.param("id"))
	if err != nil {
		return err
	}
	return runbooks.locked(c, found, nil, func(ch *change[runbook]) (err error) {
		if found.Traits, err = edit(found.Traits); err != nil {
			return err
		}
		return db.Runbooks.Update(c.ctx, ch.tx, found)
	})
}

func admitRunbook(ch *change[runbook]) error {
	if ch.before == nil && ch.version < runbookTraitsSince {
		if _, err := traitName("name", ch.item.Name); err != nil {
			return err
		}
	}
	if ch.item.Public && ch.item.Owner != nil {
		if ch.before == nil || ch.patch.touches("owner") {
			return invalid("A public runbook cannot have an owner.")
		}
		ch.item.Owner = nil
	}
	return nil
}

// checkApproved refuses a runbook that is not meant for the node.
func (c *call) checkApproved(r *runbook, n *node) error {
	approving := r.Traits
	if c.version < runbookTraitsSince {
		approving = []string{r.Name}
	}
	if !slices.ContainsFunc(approving, func(trait string) bool { return slices.Contains(n.Traits, trait) }) {
		return invalid("Runbook %s is not approved for node %s, which has none of the runbook's traits %q.", r.Name, n.Label(), approving)
	}
	return nil
}
