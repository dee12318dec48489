-- The orders and filters that clients ask of the list of nodes. Each index is in the form of its ORDER BY (db/page.go),
-- and serves both directions. Every one makes a write of a node dearer, so the other orders sort the whole table. One on
-- updated_at would have each edit write to all the others, which costs a sixth of the rate of updates.
CREATE INDEX nodes_by_name ON nodes (name COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_instance ON nodes (instance_uuid NULLS FIRST, id);
CREATE INDEX nodes_by_state ON nodes (provision_state COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_power ON nodes (power_state COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_maintenance ON nodes (maintenance NULLS FIRST, id);
CREATE INDEX nodes_by_driver ON nodes (driver COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_resource_class ON nodes (resource_class COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_shard ON nodes (shard COLLATE "C" NULLS FIRST, id);
CREATE INDEX nodes_by_creation ON nodes (created_at NULLS FIRST, id);
CREATE INDEX nodes_by_state_change ON nodes (provision_updated_at NULLS FIRST, id);
CREATE INDEX nodes_by_instance_name ON nodes (instance_name) WHERE instance_name IS NOT NULL;
CREATE INDEX nodes_out_of_service ON nodes (id) WHERE fault <> '' OR retired;
