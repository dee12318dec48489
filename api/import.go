package api

import (
	"maps"
	"net/http"
	"slices"

	"unironic/conductor/importing"
	"unironic/db"
	"unironic/db/model"
)

// importRoutes take items as another Ironic shows them. Each is one transaction, and can be repeated.
func importRoutes() []route {
	post := func(kind string, handle func(*call) (any, error)) route {
		return route{
			method: http.MethodPost, pattern: "/unironic/import/" + kind, status: http.StatusOK, document: true,
			takes: members{"dry_run": looseBool}, handle: handle,
		}
	}
	ofNodes := post("nodes", importNode)
	ofNodes.takes["include_deleted"] = looseBool
	ofNodes.large = allowLargeBodies(96 * mebibyte) // a config drive and an inventory
	return []route{
		ofNodes,
		post("chassis", importItem(&chassis, nil, nil)),
		post("deploy_templates", importItem(&deployTemplates, nil, func(t *template) error { return requireWholeSteps(t.Steps) })),
		post("runbooks", importItem(&runbooks, members{"traits": listOf(0, traitName)}, func(r *runbook) error { return requireWholeSteps(r.Steps) })),
		post("inspection_rules", importRule),
		post("allocations", importItem(&allocations, allocationResult, requireFailed)),
	}
}

func importAnswer(outcome importing.Outcome, notes []string, awaitsPassword bool) model.Object {
	return model.Object{"outcome": string(outcome), "notes": anyList(notes), "awaits_password": awaitsPassword}
}

// readShown makes an item from what Ironic shows of it. It takes the fields of a creation, and the
// read-only ones in kept, and passes over the rest.
func (f *form[T]) readShown(c *call, shown any, kept members) (*T, error) {
	given, _ := shown.(model.Object)
	if _, err := uuidText("uuid", given["uuid"]); err != nil {
		return nil, err
	}
	creation := maps.Clone(given)
	maps.DeleteFunc(creation, func(name string, value any) bool {
		field := f.field(name)
		return field == nil || field.set&onCreate == 0 || model.IsEmpty(value)
	})
	item, err := f.read(c, creation)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if model.IsEmpty(given[name]) {
			continue
		}
		value, err := kept[name](name, given[name])
		if err != nil {
			return nil, err
		}
		f.field(name).is.put(item, value)
	}
	return item, nil
}

// importItem makes the handler for a resource that belongs to no node. One that is here stays as it is.
func importItem[T any](r *resource[T], kept members, check func(*T) error) func(*call) (any, error) {
	return func(c *call) (any, error) {
		// Before the checks, so that one made here by hand, with its secrets, settles the matter.
		given, _ := c.body.(model.Object)
		if uuid, valid := parseUUID(model.Text(given, "uuid")); valid {
			if _, err := r.view.Find(c.ctx, c.store, "uuid", uuid); !model.Refused(err, model.NotFound) {
				return importAnswer(importing.Unchanged, nil, false), err
			}
		}
		item, err := r.readShown(c, c.body, kept)
		if err == nil && check != nil {
			err = check(item)
		}
		if err != nil {
			return nil, err
		}
		err = c.store.InTxOrDry(c.ctx, c.args.flag("dry_run"), func(tx *db.Tx) error {
			if err := (&change[T]{call: c, tx: tx, item: item}).pass(r.admit); err != nil {
				return err
			}
			return r.table.Insert(c.ctx, tx, item)
		})
		if err != nil {
			return nil, err
		}
		return importAnswer(importing.Imported, nil, false), nil
	}
}

// requireWholeSteps refuses steps that would run with stars for a secret, or without it.
func requireWholeSteps(steps []model.Object) error {
	for _, task := range model.RequestedStepsOf(steps) {
		if model.HoldsMask(task.Args) {
			return invalid("Ironic hides a secret in the arguments of its step %s. Create it here by hand, with the same UUID.", task)
		}
	}
	return nil
}

func importRule(c *call) (any, error) {
	answer, err := importItem(&inspectionRules, nil, nil)(c)
	if given, _ := c.body.(model.Object); model.Refused(err, model.Invalid) && given["sensitive"] == true && model.IsEmpty(given["actions"]) {
		return nil, invalid("Ironic hides the conditions and actions of a sensitive rule. Create it here by hand, with the same UUID.")
	}
	return answer, err
}

var allocationResult = members{"state": anyText, "last_error": anyText}

func requireFailed(a *allocation) error {
	if a.State != model.AllocationFailed {
		return invalid("It is %s. An allocation comes with its node, unless it has failed.", brief(a.State))
	}
	return nil
}
