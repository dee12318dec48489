package api_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

// Everything that is planted has one of these in it. What only an owner may read has internalMark, and what belongs to
// the deployed instance has instanceMark.
var (
	anyMark      = regexp.MustCompile(`(?i)marked|5ec2e7`)
	internalMark = regexp.MustCompile(`marked-internal`)
	instanceMark = regexp.MustCompile(`marked-instance`)
)

const (
	markedOwner, markedLessee = "marked-owner", "marked-lessee"
	root                      = "admin@*"
	// lastNode is in the name of each project's own node, whose event is the last that its stream gets.
	lastNode = "end-of-history"
)

func markedUUID(number int) string { return fmt.Sprintf("5ec2e700-0000-4000-8000-%012d", number) }

// markedSite has one of everything that a project can hold, and of what only the system holds.
type markedSite struct {
	*apitest.Site
	databaseURL string
	// idents has the UUIDs and names in each collection.
	idents map[string][]string
}

func plantMarks(t *testing.T, users ...string) *markedSite {
	s := &markedSite{databaseURL: dbtest.URL(t), idents: map[string][]string{
		"drivers": {"fake-hardware"}, "conductors": {"conductor-a"}, "agent-logs": {"1"}, "recordings": {"1"},
		"traits": {"CUSTOM_MARKED"}, "vifs": {"marked-vif"}, "bios": {"marked"}, "indicators": {"led@system"},
		"vmedia": {"cdrom"}, "vendor_passthru": {"first_method"}, "ui": {"main.js"}, "login": {"login.js"},
	}}
	s.Site = apitest.NewOn(t, s.databaseURL, apitest.Grant(t, append(users, root)...)).By(root)
	s.IdleConductor()
	planted := 0
	plant := func(collection, name string, fields obj) string {
		planted++
		fields["uuid"] = markedUUID(planted)
		if collection != "inspection_rules" {
			fields["extra"] = obj{"note": "marked"}
		}
		s.idents[collection] = append(s.idents[collection], markedUUID(planted))
		if name != "" {
			fields["name"], s.idents[collection] = name, append(s.idents[collection], name)
		}
		return s.Create(collection, fields)
	}

	chassis := plant("chassis", "", obj{})
	node := plant("nodes", "marked-node", obj{
		"driver": "fake-hardware", "owner": markedOwner, "lessee": markedLessee, "chassis_uuid": chassis,
		"shard": "marked", "resource_class": "marked", "description": "marked", "properties": obj{"vendor": "marked"},
		"driver_info": obj{"note": "marked-internal"}, "instance_info": obj{"note": "marked-instance"},
		"instance_name": "marked-instance",
	})
	s.Create("nodes", obj{"driver": "fake-hardware", "name": "marked-child", "owner": markedOwner, "parent_node": node})
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/"+
		plant("nodes", "marked-internal-deleted", obj{"driver": "fake-hardware", "owner": markedOwner}), nil)
	good := apitest.GoodRequests(node)
	good["ports"]["portgroup_uuid"] = plant("portgroups", "marked-group", good["portgroups"])
	good["runbooks"]["owner"], good["inspection_rules"]["description"] = markedOwner, "marked"
	for collection, name := range map[string]string{
		"ports": "marked-port", "volume/connectors": "", "volume/targets": "", "inspection_rules": "",
		"deploy_templates": "CUSTOM_MARKED", "runbooks": "CUSTOM_MARKED",
	} {
		plant(collection, name, good[collection])
	}
	s.idents["connectors"], s.idents["targets"] = s.idents["volume/connectors"], s.idents["volume/targets"]
	s.Expect(http.StatusNoContent, "PUT", "/v1/nodes/marked-node/traits/CUSTOM_MARKED", nil)
	s.plantRollout(node)
	s.plantWhatRunsLeave()
	plant("allocations", "marked-allocation", obj{"node": node, "owner": markedOwner})
	s.idents["history"] = []string{s.Get("/v1/nodes/marked-node/history").Column("history", "uuid")[0].(string)}
	return s
}

// plantRollout stores one of the owner's, which no conductor drives.
func (s *markedSite) plantRollout(node string) {
	planted := &model.Rollout{
		Record: model.Record{UUID: markedUUID(999)}, State: model.RolloutRunning, Query: "marked", Batch: 1,
		Runbook: model.Runbook{Record: model.Record{UUID: s.idents["runbooks"][0]}, Name: "CUSTOM_MARKED"},
		Owner:   new(markedOwner),
	}
	require.NoError(s.T, s.Store.InTx(s.T.Context(), func(tx *db.Tx) error {
		return tx.CreateRollout(s.T.Context(), planted, []model.Turn{
			{UUID: node, Name: "marked-node", Action: model.ActionService, State: model.TurnPending, Reason: "marked-internal"},
		})
	}))
	s.idents["rollouts"] = []string{planted.UUID}
}

func (s *markedSite) plantWhatRunsLeave() {
	ctx := s.T.Context()
	require.NoError(s.T, dbtest.Change(s.T, s.Store, 1, func(tx *db.Tx, node *model.Node) error {
		node.State, node.LastError = model.Active, "marked-internal marked-instance"
		node.Maintenance, node.Fault, node.MaintenanceReason = true, model.PowerFailure, new(node.LastError)
		if err := tx.SaveNode(ctx, node, dbtest.Tester.Because("tested", node.LastError)); err != nil {
			return err
		}
		s.idents["erasures"] = []string{markedUUID(99)}
		if err := tx.AddErasure(ctx, node, model.Erasure{
			UUID: markedUUID(99), Node: model.ErasedMachine{UUID: node.UUID, Name: *node.Name}, EndedAt: tx.Now(),
			Outcome: model.EraseFailed, Scope: model.ScopeUnknown, Error: node.LastError,
			Disks: []model.ErasedDisk{{Serial: "marked-internal", Scope: model.ScopeUnknown}},
		}); err != nil {
			return err
		}
		return tx.KeepAgentLog(ctx, node.ID, model.OpDeploy, []byte(node.LastError))
	}))
	require.NoError(s.T, dbtest.Exec(s.T, s.databaseURL, `
		INSERT INTO console_recordings (node_id, operation, request_id, ended_at, outcome, size, content)
			SELECT node_id, operation, 'marked-instance', now(), 'failed', size, content FROM agent_logs;
		INSERT INTO node_facts (node_id, kind, content) VALUES
			(1, 'inventory', '{"inventory": {"hostname": "marked-internal", "cpu": {"model_name": "marked-internal"}}, "plugin_data": {}}'),
			(1, 'bios', '[{"name": "marked", "value": "on", "created_at": "2026-01-01T00:00:00+00:00"}]'),
			(1, 'firmware', '[{"component": "bmc", "current_version": "marked"}]')`))
}

// giveNode gives a project a node and a port of its own, from which to reach for the others.
func (s *markedSite) giveNode(project string) (node, port string) {
	node = s.CreateNode(lastNode, obj{"owner": project})
	return node, s.Create("ports", obj{"node_uuid": node, "address": "52:54:00:00:00:02"})
}

// digest changes with any write, but for the search index and the marks that say that a process is alive.
func (s *markedSite) digest() (digest string) {
	ctx := s.T.Context()
	conn, err := pgx.Connect(ctx, s.databaseURL)
	require.NoError(s.T, err)
	defer conn.Close(ctx)
	require.NoError(s.T, conn.QueryRow(ctx, `
		SELECT string_agg(tablename || ' ' || md5(query_to_xml(
			format('SELECT t::text FROM %I t ORDER BY 1', tablename), false, true, '')::text), E'\n' ORDER BY tablename)
		FROM pg_tables WHERE schemaname = current_schema() AND tablename NOT IN ('writers', 'commit_marks', 'uptime',
			'node_search', 'node_search_queue', 'node_search_signatures')`,
	).Scan(&digest))
	return digest
}
