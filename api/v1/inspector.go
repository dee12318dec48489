package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/conductor/inspection"
	"unironic/db/model"
	"unironic/internal/access"
)

// InspectorRoutes lists those of ironic-inspector's API that old clients call. They answer from what the main API
// stores.
func (h *Handlers) InspectorRoutes() []rest.Route {
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: "/v1", Rule: access.Open,
			Status: http.StatusOK, Handle: listInspectorResources,
		},
		{
			Method: http.MethodGet, Pattern: "/v1/introspection/{node}", Rule: access.ReadInternals,
			Status: http.StatusOK, Handle: h.onNode(showIntrospection),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/introspection/{node}/data", Rule: access.ReadInternals,
			Status: http.StatusOK, Handle: h.onNode(h.showIntrospectionData),
		},
		{
			Method: http.MethodPost, Pattern: "/v1/continue", Rule: access.Open,
			Status: http.StatusOK, Document: true, MaxBody: 16 * rest.MiB,
			Args: rest.Members{"node_uuid": rest.UUID}, Handle: h.continueInspection,
		},
	}
}

func listInspectorResources(r *rest.Request) (any, error) {
	introspection := model.Object{"name": "introspection", "links": r.Links("introspection")}
	return model.Object{"resources": []any{introspection}}, nil
}

func showIntrospection(r *rest.Request, n *node) (any, error) {
	state, finishedAt, failure := "finished", n.InspectionFinishedAt, ""
	switch {
	case n.State == model.Inspecting || n.State == model.InspectWait:
		state = "waiting"
	case n.State == model.InspectFailed:
		state, finishedAt, failure = "error", n.ProvisionUpdatedAt, n.SeenBy(r.Rights).LastError(n.LastError)
		if n.StateCause.Code == "aborted" {
			failure = "Canceled by operator. " + failure
		}
	case finishedAt == nil || n.InspectionStartedAt == nil:
		return nil, rest.NotFound("Node %s has not been inspected.", n.Label())
	}
	return model.Object{
		"uuid": n.UUID, "state": state, "finished": state != "waiting", "error": rest.OrNull(failure),
		"started_at": timeOrNull(n.InspectionStartedAt), "finished_at": timeOrNull(finishedAt),
		"links": r.Links("introspection/" + n.UUID),
	}, nil
}

func (h *Handlers) showIntrospectionData(r *rest.Request, n *node) (any, error) {
	report, err := h.storedReport(r, n)
	if err != nil {
		return nil, err
	}
	return inspection.InspectorData(inspection.Report(report)), nil
}
