package ops

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// FullEventForm shows an event with its reason and its actor.
var FullEventForm = rest.Form[model.Event]{Redact: v1.RedactEvent, Fields: slices.Concat(v1.EventFields, []rest.Field[model.Event]{
	{Name: "event", Value: rest.Plain(nil, func(e *model.Event) *string { return &e.Summary })},
	{Name: "node_uuid", Value: rest.Plain(nil, func(e *model.Event) *string { return &e.NodeUUID })},
	{Name: "node_name", Value: rest.Blankable(nil, func(e *model.Event) *string { return &e.NodeName })},
	{Name: "code", Value: rest.Plain(nil, func(e *model.Event) *string { return &e.Reason.Code })},
	{Name: "reason", Value: rest.Plain(nil, func(e *model.Event) *string { return &e.Reason.Text })},
	{Name: "request_id", Value: rest.Blankable(nil, func(e *model.Event) *string { return &e.Reason.Actor.RequestID })},
	{Name: "actor", Value: rest.Computed(func(_ *rest.Request, e *model.Event) any {
		actor := e.Reason.Actor
		return model.Object{
			"user": rest.OrNull(actor.User), "user_id": rest.OrNull(actor.UserID), "project": rest.OrNull(actor.Project),
			"client":    rest.OrNull(actor.Client),
			"conductor": rest.OrNull(actor.Conductor), "step": rest.OrNull(actor.Step),
		}
	})},
})}

// fullHistory also holds the events of deleted nodes.
var fullHistory = rest.List[model.Event, eventFilter]{
	Form: &FullEventForm, Path: "history",
	Filters: []rest.Filter[eventFilter]{{
		Name: "node", Shape: rest.UUIDOrName,
		Where: func(ident any) (eventFilter, error) {
			key, err := v1.KeyOf(ident.(string))
			return catalog.EventsOfNodesEver(key), err
		},
	}},
}

type eventFilter = catalog.Filter[model.Event]

func (h *Handlers) historyRoute() rest.Route {
	source := func(r *rest.Request, page rest.Page, filters []eventFilter) (rest.Cursor[model.Event], error) {
		r.HidesSecrets = true
		key, _ := v1.KeyOf(r.Args.Text("node")) // The filter has checked it.
		if node, err := catalog.Nodes.Find(r.Ctx, h.scope(r), key); err == nil {
			r.KnowSecrets(node.Secrets)
			if !r.Rights.May(access.ReadInternals, node.Holders()) {
				return nil, r.Caller().Forbid(access.ReadInternals)
			}
		} else if !model.Refused(err, model.NotFound) {
			return nil, err
		}
		return catalog.History.Open(r.Ctx, h.scope(r), v1.PageOf(page), filters...)
	}
	return rest.Route{
		Method: http.MethodGet, Pattern: "/unironic/history", Rule: access.Browse,
		Status: http.StatusOK, Args: fullHistory.Args(), Required: []string{"node"},
		Handle: func(r *rest.Request) (any, error) { return fullHistory.ServePage(r, source, "", nil) },
	}
}
