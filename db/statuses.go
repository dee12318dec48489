package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Statuses lists nodes for an overview of the fleet, without their wide columns.
var Statuses = &View[model.Status]{
	kind: "Node", key: "uuid",
	fields: `n.uuid, coalesce(n.name, ''), n.driver, n.conductor_group, coalesce(n.resource_class, ''),
		n.provision_state,
		coalesce(n.provision_updated_at, n.created_at), n.power_state, n.last_error,
		n.maintenance, coalesce(n.maintenance_reason, ''), coalesce(n.maintenance_cause->>'code', ''), n.fault,
		CASE WHEN n.state_cause->>'severity' = 'ERROR' THEN n.state_cause END,
		(SELECT CASE WHEN reason->>'severity' <> 'INFO' THEN reason END FROM node_history
			WHERE node_id = n.id ORDER BY id DESC LIMIT 1),
		n.conductor_group IN (SELECT conductor_group FROM conductors WHERE expires_at > now()),
		w.plan IS NOT NULL, w.clean_slot IS NOT DISTINCT FROM 'queued', w.poll_failures,
		CASE WHEN f.node_id IS NOT NULL THEN n.interfaces END, CASE WHEN f.node_id IS NOT NULL THEN n.driver_info END`,
	source: `nodes n JOIN node_work w ON w.node_id = n.id
		LEFT JOIN node_facts f ON f.node_id = n.id AND f.kind = '` + string(factImport) + `'
			AND n.learned->>'vendor' IS NULL`,
	scan: func(store *Store, row pgx.Row) (*model.Status, error) {
		s := &model.Status{}
		var interfaces map[string]string
		var driverInfo model.Object
		err := row.Scan(&s.UUID, &s.Name, &s.Driver, &s.ConductorGroup, &s.ResourceClass, &s.State, &s.Since, &s.Power,
			&s.LastError, &s.Maintenance, &s.MaintenanceReason, &s.MaintenanceCode, &s.Fault, &s.Failure,
			&s.LastWarning, &s.Served, &s.HasPlan, &s.Queued, &s.PollFailures,
			&interfaces, sealedObject(store.key, &driverInfo))
		if interfaces != nil {
			s.Imported = &model.Node{Interfaces: interfaces, DriverInfo: driverInfo}
		}
		return s, err
	},
}

// Clock returns the database's time, from which every stored time counts.
func (s *Store) Clock(ctx context.Context) (now time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT now()`).Scan(&now)
	return now, translate(err)
}
