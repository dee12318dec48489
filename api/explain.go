package api

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"unironic/conductor/explain"
	"unironic/db"
	"unironic/db/model"
)

const leasesShown = 24

func explainRoutes() []route {
	get := func(pattern string, takes members, handle func(*call) (any, error)) route {
		return route{method: http.MethodGet, pattern: pattern, status: http.StatusOK, takes: takes, handle: handle}
	}
	return []route{
		get("/unironic/nodes", members{"uuids": commaListOf(uuidText)}, showFleet),
		get("/unironic/nodes/{node}", nil, explainNode),
		get("/unironic/nodes/{node}/agent-logs/{id}", nil, downloadAgentLog),
		get("/unironic/attention", nil, showAttention),
		get("/unironic/conductors", nil, showLoads),
	}
}

func (c *call) statuses(conditions ...db.Condition) (time.Time, []*model.Status, error) {
	statuses, err := db.Statuses.List(c.ctx, c.store, db.Page{}, conditions...)
	if err != nil {
		return time.Time{}, nil, err
	}
	now, err := c.store.Clock(c.ctx)
	return now, statuses, err
}

func showFleet(c *call) (any, error) {
	var only []db.Condition
	if c.args.has("uuids") {
		uuids := c.args.texts("uuids")
		for i, text := range uuids {
			uuids[i], _ = parseUUID(text)
		}
		only = append(only, db.OneOf("uuid", uuids))
	}
	now, statuses, err := c.statuses(only...)
	if err != nil {
		return nil, err
	}
	fleet := explain.Fleet{Now: now, Nodes: make([]explain.Summary, len(statuses))}
	for i, status := range statuses {
		fleet.Nodes[i] = explain.Summarise(status)
	}
	return compressed(appendJSON(nil, fleet)), nil
}

func showAttention(c *call) (any, error) {
	now, statuses, err := c.statuses()
	return explain.Triage(now, statuses), err
}

// nodeEver finds the node in the path, among the deleted ones too.
func (c *call) nodeEver() (int64, error) {
	column, value, err := identColumn(c.param("node"))
	if err != nil {
		return 0, err
	}
	return c.store.NodeIDEver(c.ctx, column, value)
}

func explainNode(c *call) (any, error) {
	id, err := c.nodeEver()
	if err != nil {
		return nil, err
	}
	dossier, err := c.store.NodeDetails(c.ctx, id)
	if err != nil {
		return nil, err
	}
	return explain.Node(dossier), nil
}

func downloadAgentLog(c *call) (any, error) {
	nodeID, err := c.nodeEver()
	if err != nil {
		return nil, err
	}
	if c.auth != nil && slices.Contains(c.auth.readOnly, c.user) {
		return nil, model.Refuse(model.Forbidden, "An agent's logs may hold secrets, and user %s may only read what holds none.", c.user)
	}
	id, err := strconv.ParseInt(c.param("id"), 10, 64)
	if err != nil {
		return nil, missing("The node has no agent log %q.", brief(c.param("id")))
	}
	archive, err := c.store.AgentLog(c.ctx, nodeID, id)
	if err != nil {
		return nil, err
	}
	c.setHeader("Content-Disposition", fmt.Sprintf(`attachment; filename="agent-log-%d.tar.gz"`, id))
	c.setHeader("Cache-Control", "no-store")
	return file{"application/gzip", archive}, nil
}

func showLoads(c *call) (any, error) {
	conductors, conductorsErr := c.store.ConductorLoads(c.ctx, leasesShown)
	groups, groupsErr := c.store.GroupLoads(c.ctx)
	now, err := c.store.Clock(c.ctx)
	return model.Object{"now": now, "conductors": conductors, "groups": groups}, cmp.Or(conductorsErr, groupsErr, err)
}
