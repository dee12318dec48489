package api

import (
	"net/http"
	"slices"
	"time"

	"unironic/db"
	"unironic/db/model"
)

type event = model.Event

// maxShortEvent is how many characters of an event a list without detail shows.
const maxShortEvent = 255

var eventFields = []field[event]{
	{name: "uuid", is: plain(nil, func(e *event) *string { return &e.UUID })},
	{name: "created_at", is: moment(func(e *event) *time.Time { return &e.CreatedAt })},
	{name: "severity", is: blankable(nil, func(e *event) *model.Severity { return &e.Reason.Severity })},
	{name: "event_type", is: plain(nil, func(e *event) *string { return &e.Type })},
	{name: "state", since: 115, is: blankable(nil, func(e *event) *model.State { return &e.State })},
	{name: "target_provision_state", since: 115, is: blankable(nil, func(e *event) *model.State { return &e.TargetState })},
	{name: "duration_seconds", since: 115, is: computed(func(_ *call, e *event) any { return e.Seconds }).sortable()},
}

// nodeHistory is Ironic's view: the events of one living node.
var nodeHistory = collection[event]{
	view: db.History, path: "history",
	narrow: func(c *call) ([]db.Condition, error) { return c.ofNode() },
	form: form[event]{fields: slices.Concat(eventFields, []field[event]{
		{name: "event", is: computed(eventText).sortable()},
		{name: "conductor", is: blankable(nil, func(e *event) *string { return &e.Reason.Actor.Conductor })},
		{name: "user", is: blankable(nil, func(e *event) *string { return &e.Reason.Actor.User })},
		// Projects are Keystone's.
		{name: "project", since: 113, is: computed(func(*call, *event) any { return nil })},
		{name: "links", is: computed(func(c *call, e *event) any {
			return []any{model.Object{"href": c.baseURL() + "/v1/nodes/" + e.NodeUUID + "/history/" + e.UUID, "rel": "self"}}
		})},
	})},
}

// fullHistory is ours: each event with its reason, for deleted nodes too.
var fullHistory = collection[event]{
	view: db.History, path: "history",
	filters: []filter{{name: "node", shape: uuidOrName, where: func(_ *call, ident any) (db.Condition, error) {
		column, value, err := identColumn(ident.(string))
		return db.OfNodesEver(column, value), err
	}}},
	form: form[event]{fields: slices.Concat(eventFields, []field[event]{
		{name: "event", is: plain(nil, func(e *event) *string { return &e.Summary })},
		{name: "node_uuid", is: plain(nil, func(e *event) *string { return &e.NodeUUID })},
		{name: "node_name", is: blankable(nil, func(e *event) *string { return &e.NodeName })},
		{name: "code", is: plain(nil, func(e *event) *string { return &e.Reason.Code })},
		{name: "reason", is: plain(nil, func(e *event) *string { return &e.Reason.Text })},
		{name: "request_id", is: blankable(nil, func(e *event) *string { return &e.Reason.Actor.RequestID })},
		{name: "actor", is: computed(func(_ *call, e *event) any {
			actor := e.Reason.Actor
			return model.Object{
				"user": orNull(actor.User), "client": orNull(actor.Client), "conductor": orNull(actor.Conductor), "step": orNull(actor.Step),
			}
		})},
	})},
}

func historyRoutes() []route {
	takes := nodeHistory.listArguments()
	takes["detail"] = looseBool
	return []route{
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/history", status: http.StatusOK, since: 78, takes: takes, handle: listHistory},
		// Ironic has no such route, yet python-ironicclient 5.0 asks for it with --long.
		{
			method: http.MethodGet, pattern: "/v1/nodes/{node}/history/detail", status: http.StatusOK, since: 78, takes: nodeHistory.listArguments(),
			handle: func(c *call) (any, error) {
				c.args["detail"] = true
				return listHistory(c)
			},
		},
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/history/{id}", status: http.StatusOK, since: 78, handle: onNode(showEvent)},
		{
			method: http.MethodGet, pattern: "/unironic/history", status: http.StatusOK, takes: fullHistory.listArguments(), needs: []string{"node"},
			handle: func(c *call) (any, error) { return fullHistory.servePage(c, "", nil) },
		},
	}
}

func listHistory(c *call) (any, error) {
	if c.args.flag("detail") {
		return nodeHistory.servePage(c, "", nil)
	}
	return nodeHistory.servePage(c, "", []string{"uuid", "created_at", "severity", "event"})
}

func showEvent(c *call, n *node) (any, error) {
	id, ok := parseUUID(c.param("id"))
	if !ok {
		return nil, missing("History event %q could not be found.", brief(c.param("id")))
	}
	found, err := db.History.Find(c.ctx, c.store, "uuid", id, db.Equal("node_id", n.ID))
	if err != nil {
		return nil, err
	}
	return nodeHistory.render(c, found), nil
}

func eventText(c *call, e *event) any {
	if text := []rune(e.Summary); len(text) > maxShortEvent && !c.args.flag("detail") && c.param("id") == "" {
		return string(text[:maxShortEvent-4]) + "..."
	}
	return e.Summary
}
