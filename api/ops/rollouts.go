package ops

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/conductor/rollout"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

const (
	rolloutsPath = "/unironic/rollouts"
	// maxRolloutBody has room for the most nodes that a rollout can have.
	maxRolloutBody                 = 16 * rest.MiB
	rolloutsListed, maxRolloutList = 100, 1000
)

var turnStates = []string{
	string(model.TurnPending), string(model.TurnWorking), string(model.TurnSucceeded), string(model.TurnFailed),
	string(model.TurnSkipped),
}

// Rollouts serves the routes of rollouts.
type Rollouts struct {
	catalog  *catalog.Catalog
	rollouts *rollout.Rollouts
	users    rollout.Users
}

func NewRollouts(stored *catalog.Catalog, rollouts *rollout.Rollouts, users rollout.Users) Rollouts {
	return Rollouts{stored, rollouts, users}
}

func (h Rollouts) Routes() []rest.Route {
	maxFailures := rest.LooseInteger(0, rollout.MaxNodes)
	selection := func(more rest.Members) rest.Members {
		more["select"], more["uuids"] = rest.AnyText, rest.ListOf(1, rest.UUID)
		more["runbook"], more["one_per"] = rest.AnyText, rest.ShortText
		return more
	}
	confirmed := rest.ObjectWith(rest.Members{
		"uuid": rest.UUID, "erases_disks": rest.StrictBool,
		"action": rest.OneOf(model.ActionService, model.ActionClean, model.ActionCleanAndProvide, model.ActionSkip),
	}, "uuid", "action")
	control := func(verb string, args rest.Members, handle rest.Handler) rest.Route {
		return rest.Route{
			Method: http.MethodPost, Pattern: rolloutsPath + "/{id}/" + verb, Rule: access.ControlRollout,
			Status: http.StatusOK, Args: args, Handle: handle,
		}
	}
	return []rest.Route{
		{
			Method: http.MethodPost, Pattern: rolloutsPath + "/preview", Rule: access.ControlRollout, Status: http.StatusOK,
			Args: selection(rest.Members{}), Required: []string{"runbook"}, MaxBody: maxRolloutBody, Handle: h.preview,
		},
		{
			Method: http.MethodPost, Pattern: rolloutsPath, Rule: access.ControlRollout, Status: http.StatusCreated,
			Args: selection(rest.Members{
				"uuid": rest.UUID, "batch": rest.LooseInteger(1, rollout.MaxBatch), "max_failures": maxFailures,
				"runbook_digest": rest.ShortText, "nodes": rest.ListOf(1, confirmed),
			}),
			Required: []string{"runbook"}, MaxBody: maxRolloutBody, Handle: h.start,
		},
		{
			Method: http.MethodGet, Pattern: rolloutsPath, Rule: access.Browse, Status: http.StatusOK,
			Args: rest.Members{"limit": rest.LooseInteger(1, maxRolloutList)}, Handle: h.list,
		},
		{
			Method: http.MethodGet, Pattern: rolloutsPath + "/{id}", Rule: access.ReadRollout, Status: http.StatusOK,
			Args: rest.Members{
				"nodes": rest.CommaListOf(rest.OneOf(append(slices.Clip(turnStates), "none")...)),
				"limit": rest.LooseInteger(1, rollout.MaxNodes),
			},
			Handle: h.show,
		},
		control("pause", nil, func(r *rest.Request) (any, error) { return h.control(r, h.rollouts.Pause) }),
		control("cancel", nil, func(r *rest.Request) (any, error) { return h.control(r, h.rollouts.Cancel) }),
		control("resume", rest.Members{"max_failures": maxFailures}, h.resume),
	}
}

func (h Rollouts) readSelection(r *rest.Request) (rollout.Selection, error) {
	selection := rollout.Selection{Query: r.Args.Text("select"), UUIDs: r.Args.Texts("uuids"), OnePer: r.Args.Text("one_per")}
	// A blank query would mean the whole fleet, and is more often a shell's variable that was not set.
	hasQuery := strings.TrimSpace(selection.Query) != ""
	if hasQuery && r.Args.Has("uuids") || !hasQuery && !r.Args.Has("uuids") && !r.Args.Has("nodes") {
		return selection, rest.Invalid("Give either select, with a query that is not blank, or uuids.")
	}
	key, err := v1.KeyOf(strings.TrimSpace(r.Args.Text("runbook")))
	if err != nil {
		return selection, err
	}
	runbook, err := catalog.Runbooks.Find(r.Ctx, h.catalog.For(r.Caller()), key)
	if err != nil {
		return selection, err
	}
	if err := r.Permit(access.HoldersOf(runbook.Owner, nil), access.WriteRunbook); err != nil {
		return selection, err
	}
	if selection.Runbook = runbook; len(runbook.Traits) > 0 {
		return selection, nil
	}
	// Before runbooks had traits, a runbook's name was its one trait, and most clients still make them that way.
	if _, err := v1.TraitName("name", runbook.Name); err != nil {
		return selection, rest.Invalid("Runbook %s has no trait, so it is approved for no node. Give it one that the nodes "+
			"have, with PUT /v1/runbooks/%s/traits/TRAIT.", runbook.Name, runbook.UUID)
	}
	runbook.Traits = []string{runbook.Name}
	return selection, nil
}

func (h Rollouts) preview(r *rest.Request) (any, error) {
	selection, err := h.readSelection(r)
	if err != nil {
		return nil, err
	}
	return h.rollouts.Preview(r.Ctx, selection, r.Caller())
}

func (h Rollouts) start(r *rest.Request) (any, error) {
	selection, err := h.readSelection(r)
	if err != nil {
		return nil, err
	}
	request := rollout.Request{
		Selection: selection, UUID: r.Args.Text("uuid"), RunbookDigest: r.Args.Text("runbook_digest"),
		Batch: int(cmp.Or(r.Args.Number("batch"), 1)), MaxFailures: int(r.Args.Number("max_failures")),
	}
	for _, row := range rest.ListOfType[model.Object](r.Args["nodes"]) {
		request.Confirmed = append(request.Confirmed, model.Turn{
			UUID: model.Text(row, "uuid"), Action: model.TurnAction(model.Text(row, "action")),
			ErasesDisks: row["erases_disks"] != false,
		})
	}
	started, err := h.rollouts.Start(r.Ctx, request, r.Caller())
	if err != nil {
		return nil, err
	}
	r.SetHeader("Location", r.BaseURL()+rolloutsPath+"/"+started.UUID)
	return rollout.Summarise(started, r.Rights), nil
}

func (h Rollouts) list(r *rest.Request) (any, error) {
	found, err := h.catalog.For(r.Caller()).NewestRollouts(r.Ctx, int(cmp.Or(r.Args.Number("limit"), rolloutsListed)))
	summaries := make([]rollout.Summary, len(found))
	for i, one := range found {
		summaries[i] = rollout.Summarise(one, r.Rights)
	}
	return model.Object{"rollouts": summaries}, err
}

// find returns the rollout in the path, if the caller meets the route's rule on it.
func (h Rollouts) find(r *rest.Request) (*model.Rollout, error) {
	id, ok := rest.ParseUUID(r.Param("id"))
	if !ok {
		return nil, rest.NotFound("Rollout %s could not be found: that is no UUID.", model.Brief(r.Param("id")))
	}
	found, err := catalog.Rollouts.Find(r.Ctx, h.catalog.For(r.Caller()), catalog.ByUUID(id))
	if err != nil {
		return nil, err
	}
	return found, r.Permit(found.Holders())
}

func (h Rollouts) show(r *rest.Request) (any, error) {
	found, err := h.find(r)
	if err != nil {
		return nil, err
	}
	states := turnStates
	if r.Args.Has("nodes") {
		states = r.Args.Texts("nodes")
	}
	if slices.Contains(states, "none") {
		states = nil
	}
	return h.rollouts.Show(r.Ctx, found, states, int(cmp.Or(r.Args.Number("limit"), rollout.MaxNodes)), r.Caller())
}

func (h Rollouts) resume(r *rest.Request) (any, error) {
	var maxFailures *int
	if r.Args.Has("max_failures") {
		maxFailures = new(int(r.Args.Number("max_failures")))
	}
	return h.control(r, func(ctx context.Context, found *model.Rollout, caller model.Caller) error {
		return h.rollouts.Resume(ctx, found, maxFailures, h.users, caller)
	})
}

func (h Rollouts) control(r *rest.Request, change func(context.Context, *model.Rollout, model.Caller) error) (any, error) {
	found, err := h.find(r)
	if err != nil {
		return nil, err
	}
	if err := change(r.Ctx, found, r.Caller()); err != nil {
		return nil, err
	}
	return rollout.Summarise(found, r.Rights), nil
}
