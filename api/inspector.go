package api

import (
	"net/http"

	"unironic/conductor/inspection"
	"unironic/db/model"
)

// NewInspector returns the part of ironic-inspector's API that old releases of baremetal-operator
// and their ramdisks call. It answers from what the main API stores.
func NewInspector(cfg Config) (http.Handler, error) {
	return newServer(cfg, []route{
		{method: http.MethodGet, pattern: "/v1", status: http.StatusOK, open: true, handle: listInspectorResources},
		{method: http.MethodGet, pattern: "/v1/introspection/{node}", status: http.StatusOK, handle: onNode(showIntrospection)},
		{method: http.MethodGet, pattern: "/v1/introspection/{node}/data", status: http.StatusOK, handle: onNode(showIntrospectionData)},
		{
			method: http.MethodPost, pattern: "/v1/continue", status: http.StatusOK, open: true, document: true,
			takes: members{"node_uuid": uuidText}, large: allowLargeBodies(16 * mebibyte), handle: continueInspection,
		},
	})
}

func listInspectorResources(c *call) (any, error) {
	return model.Object{"resources": []any{model.Object{"name": "introspection", "links": c.links("introspection")}}}, nil
}

func showIntrospection(c *call, n *node) (any, error) {
	state, finishedAt, failure := "finished", n.InspectionFinishedAt, ""
	switch {
	case n.State == model.Inspecting || n.State == model.InspectWait:
		state = "waiting"
	case n.State == model.InspectFailed:
		state, finishedAt, failure = "error", n.ProvisionUpdatedAt, n.LastError
		if n.StateCause.Code == "aborted" {
			failure = "Canceled by operator. " + failure
		}
	case finishedAt == nil || n.InspectionStartedAt == nil:
		return nil, missing("Node %s has not been inspected.", n.Label())
	}
	return model.Object{
		"uuid": n.UUID, "state": state, "finished": state != "waiting", "error": orNull(failure),
		"started_at": timeOrNull(n.InspectionStartedAt), "finished_at": timeOrNull(finishedAt), "links": c.links("introspection/" + n.UUID),
	}, nil
}

func showIntrospectionData(c *call, n *node) (any, error) {
	report, err := c.report(n)
	if err != nil {
		return nil, err
	}
	return inspection.InspectorData(inspection.Report(report)), nil
}
