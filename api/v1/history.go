package v1

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

type event = model.Event

// maxShortEvent is how many characters of an event a list without detail shows.
const maxShortEvent = 255

// EventFields are those that Ironic's history shares with ours.
var EventFields = []rest.Field[event]{
	{Name: "uuid", Value: rest.Plain(nil, func(e *event) *string { return &e.UUID })},
	{Name: "created_at", Value: rest.Timestamp(func(e *event) *time.Time { return &e.CreatedAt })},
	{Name: "severity", Value: rest.Blankable(nil, func(e *event) *model.Severity { return &e.Reason.Severity })},
	{Name: "event_type", Value: rest.Plain(nil, func(e *event) *string { return &e.Type })},
	{Name: "state", Since: 115, Value: rest.Blankable(nil, func(e *event) *model.State { return &e.State })},
	{Name: "target_provision_state", Since: 115, Value: rest.Blankable(nil, func(e *event) *model.State { return &e.TargetState })},
	{Name: "duration_seconds", Since: 115, Value: rest.Computed(func(_ *rest.Request, e *event) any { return e.Seconds }).Sortable()},
}

// RedactEvent is the Redact of a form for events.
func RedactEvent(r *rest.Request, e event) *event { return e.ShownTo(r.Rights) }

var EventForm = rest.Form[event]{Redact: RedactEvent, Fields: slices.Concat(EventFields, []rest.Field[event]{
	{Name: "event", Value: rest.Computed(eventText).Sortable()},
	{Name: "conductor", Value: rest.Blankable(nil, func(e *event) *string { return &e.Reason.Actor.Conductor })},
	{Name: "user", Value: rest.Computed(func(_ *rest.Request, e *event) any {
		return rest.OrNull(cmp.Or(e.Reason.Actor.UserID, e.Reason.Actor.User)) // Ironic has Keystone's id here.
	}).Sortable()},
	{Name: "project", Since: 113, Value: rest.Blankable(nil, func(e *event) *string { return &e.Reason.Actor.Project })},
	{Name: "links", Value: rest.Computed(func(r *rest.Request, e *event) any {
		return []any{
			model.Object{"href": r.BaseURL() + "/v1/nodes/" + e.NodeUUID + "/history/" + e.UUID, "rel": "self"},
		}
	})},
})}

// nodeHistory is Ironic's view of the history: the events of one node that still exists.
var nodeHistory = resource[event]{
	list: list[event]{Form: &EventForm, Path: "history"},
	kind: catalog.History,
	narrow: func(h *Handlers, r *rest.Request) ([]catalog.Filter[event], error) {
		n, err := h.permittedNode(r, r.Param("node"))
		if err != nil {
			return nil, err
		}
		return []catalog.Filter[event]{catalog.EventNode.Is(n)}, nil
	},
}

func (h *Handlers) historyRoutes() []rest.Route {
	args := nodeHistory.Args()
	args["detail"] = rest.LooseBool
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/history", Rule: access.ReadInternals,
			Status: http.StatusOK, Since: 78, Args: args, Handle: h.listHistory,
		},
		// Ironic has no such route, yet python-ironicclient 5.0 asks for it with --long.
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/history/detail", Rule: access.ReadInternals,
			Status: http.StatusOK, Since: 78, Args: nodeHistory.Args(),
			Handle: func(r *rest.Request) (any, error) {
				r.Args["detail"] = true
				return h.listHistory(r)
			},
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/history/{id}", Rule: access.ReadInternals,
			Status: http.StatusOK, Since: 78, Handle: h.onNode(h.showEvent),
		},
	}
}

func (h *Handlers) listHistory(r *rest.Request) (any, error) {
	r.HidesSecrets = true
	if r.Args.Flag("detail") {
		return nodeHistory.ServePage(r, nodeHistory.source(h), "", nil)
	}
	return nodeHistory.ServePage(r, nodeHistory.source(h), "", []string{"uuid", "created_at", "severity", "event"})
}

func (h *Handlers) showEvent(r *rest.Request, n *node) (any, error) {
	r.HidesSecrets = true
	id, ok := rest.ParseUUID(r.Param("id"))
	if !ok {
		return nil, rest.NotFound("History event %q could not be found.", model.Brief(r.Param("id")))
	}
	found, err := catalog.History.Find(r.Ctx, h.scope(r), catalog.ByUUID(id), catalog.EventNode.Is(n))
	if err != nil {
		return nil, err
	}
	return nodeHistory.Render(r, found), nil
}

func eventText(r *rest.Request, e *event) any {
	summary := r.Redact(e.Summary).(string) // before a cut could leave half a secret
	if text := []rune(summary); len(text) > maxShortEvent && !r.Args.Flag("detail") && r.Param("id") == "" {
		return string(text[:maxShortEvent-4]) + "..."
	}
	return summary
}
