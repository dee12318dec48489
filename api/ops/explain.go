package ops

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/conductor/explain"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

const (
	leasesShown = 24
	// casesShown is how many nodes are named for each problem, unless the caller asks for up to mostCasesShown.
	casesShown, mostCasesShown = 20, 1000
)

func (h *Handlers) explainRoutes() []rest.Route {
	get := func(pattern string, rule *access.Rule, args rest.Members, handle rest.Handler) rest.Route {
		return rest.Route{
			Method: http.MethodGet, Pattern: pattern, Rule: rule,
			Status: http.StatusOK, Args: args, Handle: handle,
		}
	}
	return []rest.Route{
		get("/unironic/nodes/{node}", access.ReadNode, nil, h.explainNode),
		get("/unironic/nodes/{node}/agent-logs/{id}", access.UseConsole, nil, h.downloadAgentLog),
		get("/unironic/attention", access.Browse, rest.Members{"cases": rest.LooseInteger(1, mostCasesShown)},
			h.showAttention),
		get("/unironic/conductors", access.ReadSystem, nil, h.showLoads),
	}
}

func (h *Handlers) readStatuses(
	r *rest.Request, filters ...catalog.Filter[model.Status],
) (time.Time, []*model.Status, error) {
	statuses, err := catalog.Statuses.All(r.Ctx, h.scope(r), filters...)
	if err != nil {
		return time.Time{}, nil, err
	}
	now, err := h.scope(r).Now(r.Ctx)
	return now, statuses, err
}

func (h *Handlers) showAttention(r *rest.Request) (any, error) {
	now, statuses, err := h.readStatuses(r, catalog.MayNeedAttention)
	if err != nil {
		return nil, err
	}
	attention := explain.Triage(now, statuses, r.Rights, int(cmp.Or(r.Args.Number("cases"), casesShown)))
	attention.Nodes, err = h.scope(r).CountNodes(r.Ctx)
	return attention, err
}

// permittedNode finds the node in the path, if the caller meets the route's rule on it.
func (h *Handlers) permittedNode(r *rest.Request) (*model.Node, error) {
	key, err := v1.KeyOf(r.Param("node"))
	if err != nil {
		return nil, err
	}
	node, err := catalog.Nodes.Find(r.Ctx, h.scope(r), key)
	if err != nil {
		return nil, err
	}
	return node, r.Permit(node.Holders())
}

// nodeEver finds the node in the path, among the deleted ones too, if the caller meets the route's rule on it.
func (h *Handlers) nodeEver(r *rest.Request) (catalog.NodeEver, error) {
	key, err := v1.KeyOf(r.Param("node"))
	if err != nil {
		return catalog.NodeEver{}, err
	}
	node, err := h.scope(r).FindNodeEver(r.Ctx, key)
	if err != nil {
		return node, err
	}
	return node, r.Permit(node.Holders)
}

func (h *Handlers) explainNode(r *rest.Request) (any, error) {
	node, err := h.nodeEver(r)
	if err != nil {
		return nil, err
	}
	details, err := h.scope(r).NodeDetails(r.Ctx, node)
	if err != nil {
		return nil, err
	}
	if r.HidesSecrets = true; details.Node != nil {
		r.KnowSecrets(details.Node.Secrets)
	}
	explanation := explain.Node(details, r.Rights)
	if !r.Rights.May(access.UseConsole, node.Holders) {
		explanation.WithholdAgentLogs()
	}
	explanation.LiveConsole = h.consolePath(r, details.Node)
	err = h.addRecordings(r, node, details, &explanation)
	return explanation, err
}

func (h *Handlers) downloadAgentLog(r *rest.Request) (any, error) {
	node, err := h.nodeEver(r)
	if err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(r.Param("id"), 10, 64)
	if err != nil {
		return nil, rest.NotFound("The node has no agent log %q.", model.Brief(r.Param("id")))
	}
	archive, err := h.scope(r).AgentLog(r.Ctx, node, id)
	if err != nil {
		return nil, err
	}
	r.SetHeader("Content-Disposition", fmt.Sprintf(`attachment; filename="agent-log-%d.tar.gz"`, id))
	r.SetHeader("Cache-Control", "no-store")
	return rest.File{MediaType: "application/gzip", Content: archive}, nil
}

func (h *Handlers) showLoads(r *rest.Request) (any, error) {
	conductors, conductorsErr := h.scope(r).ConductorLoads(r.Ctx, leasesShown)
	groups, groupsErr := h.scope(r).GroupLoads(r.Ctx)
	now, err := h.scope(r).Now(r.Ctx)
	return model.Object{"now": now, "conductors": conductors, "groups": groups}, cmp.Or(conductorsErr, groupsErr, err)
}
