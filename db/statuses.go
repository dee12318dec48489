package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Statuses lists nodes for an overview of the fleet.
var Statuses = &View[model.Status]{
	kind: "Node", key: "uuid",
	fields: `n.uuid, coalesce(n.name, ''), n.driver, n.conductor_group, coalesce(n.resource_class, ''),
		n.provision_state,
		coalesce(n.provision_updated_at, n.created_at), n.power_state, n.last_error,
		coalesce(n.owner, ''), coalesce(n.lessee, ''), n.tenancy,
		n.maintenance, coalesce(n.maintenance_reason, ''), coalesce(n.maintenance_cause->>'code', ''), n.fault,
		CASE WHEN n.state_cause->>'severity' = 'ERROR' THEN n.state_cause END,
		(SELECT CASE WHEN reason->>'severity' <> 'INFO' THEN reason END FROM node_history
			WHERE node_id = n.id AND ` + notOfConsole + ` AND event_type <> '` + model.EventMonitoring + `'
				AND ` + notAudit + `
			ORDER BY id DESC LIMIT 1),
		n.conductor_group IN (` + servedGroups + `), coalesce(n.learned->>'bmc_failure', ''),
		w.plan IS NOT NULL, ` + unlessLarge("w.plan") + `,
		w.left_problem, w.left_text, w.clean_slot IS NOT DISTINCT FROM 'queued', w.poll_failures,
		` + refusedFilesOf + `, ` + lastingPowerSurprise + `, n.learned->'health',
		CASE WHEN f.node_id IS NOT NULL THEN n.interfaces END,
		CASE WHEN f.node_id IS NOT NULL THEN n.driver_info ELSE ` + unlessLarge("n.driver_info") + ` END,
		` + unlessLarge("n.instance_info") + `,
		json_typeof(n.properties) NOT IN ('object', 'null'), json_typeof(n.network_data) NOT IN ('object', 'null')`,
	source: `nodes n JOIN node_work w ON w.node_id = n.id LEFT JOIN boots b ON b.node_id = n.id
		LEFT JOIN node_facts f ON f.node_id = n.id AND f.kind = '` + string(factImport) + `'
			AND n.learned->>'vendor' IS NULL`,
	size: rowSize{json: ` + least(octet_length(n.driver_info), ` + largestChecked + `) +
		least(octet_length(n.instance_info), ` + largestChecked + `)`}.withText("last_error", "maintenance_reason"),
	dropsJSON: true, scan: scanStatus,
}

// notOfConsole keeps a look at a node's console from hiding the warning that led to it.
const notOfConsole = `reason->>'code' NOT IN ('console_opened', 'console_opened_by_port',
	'console_host_key_pinned', 'console_host_key_changed', 'console_login_refused')`

// largestChecked is the size in bytes above which a sealed value is left unread. The dashboard asks for every status
// every two seconds, and one MiB can take 50 ms to decode.
const largestChecked = "32768"

func unlessLarge(column string) string {
	return `CASE WHEN octet_length(` + column + `) <= ` + largestChecked + ` THEN ` + column + ` END`
}

// lastingPowerSurprise is the surprise that switched a deployed machine off, unless a request has followed it.
const lastingPowerSurprise = `CASE WHEN n.provision_state = 'active' AND n.power_state = 'power off' THEN (
	SELECT CASE WHEN reason->>'code' = 'power_surprise' THEN reason END FROM node_history
	WHERE node_id = n.id
		AND (seconds IS NOT NULL OR reason->>'code' IN ('power_surprise', 'power_requested', 'power_restored'))
	ORDER BY id DESC LIMIT 1) END`

// scanStatus decodes the plan and the sealed fields only to find those that cannot be decoded, and keeps none of them.
func scanStatus(store *Store, row pgx.Row) (*model.Status, error) {
	s, node := &model.Status{}, &model.Node{}
	var plan []byte
	var badProperties, badNetworkData bool
	reason := func(into **model.Reason) any { return bestEffort[*model.Reason]{into} }
	err := row.Scan(&s.UUID, &s.Name, &s.Driver, &s.ConductorGroup, &s.ResourceClass, &s.State, &s.Since, &s.Power,
		&s.LastError, &s.Holders.Owner, &s.Holders.Lessee, &s.Tenancy,
		&s.Maintenance, &s.MaintenanceReason, &s.MaintenanceCode, &s.Fault, reason(&s.Failure),
		reason(&s.LastWarning), &s.Served, &s.BMCFailure,
		&s.HasPlan, &plan, &s.Obstacle.Problem, &s.Obstacle.Text, &s.Queued,
		&s.PollFailures, refusedFiles{&s.RefusedFiles}, reason(&s.PowerSurprise), bestEffort[model.HealthNotes]{&s.Health},
		bestEffort[map[string]string]{&node.Interfaces},
		store.sealedOrStandIn(&node.DriverInfo), store.sealedOrStandIn(&node.InstanceInfo),
		&badProperties, &badNetworkData)
	if badProperties {
		node.Properties = model.UnreadableObject()
	}
	if badNetworkData {
		node.NetworkData = model.UnreadableObject()
	}
	s.UnreadableFields = node.UnreadableFields()
	if _, unreadable := store.openPlan(plan); unreadable != nil {
		s.Obstacle = model.UnreadablePlan(unreadable)
	}
	redactStatus(s, node)
	if node.Interfaces != nil {
		s.Imported = &model.Node{Interfaces: node.Interfaces, DriverInfo: node.DriverInfo}
	}
	return s, err
}

// Clock returns the database's time, from which every stored time counts.
func (s *Store) Clock(ctx context.Context) (now time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT now()`).Scan(&now)
	return now, translate(err)
}
