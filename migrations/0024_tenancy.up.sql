ALTER TABLE nodes ADD COLUMN tenancy jsonb NOT NULL DEFAULT '{}';

CREATE INDEX nodes_by_owner ON nodes (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX nodes_by_lessee ON nodes (lessee, id) WHERE lessee IS NOT NULL;
