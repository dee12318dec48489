-- The last work that a node's plan has asked of its parent or of a child, and how that ended. The relative's conductor
-- writes the end here, so it needs no lock on the node that asked.
CREATE TABLE errands (
    node_id bigint PRIMARY KEY REFERENCES nodes (id) ON DELETE CASCADE,
    id      uuid NOT NULL UNIQUE,
    ended   boolean NOT NULL DEFAULT false,
    failure text NOT NULL DEFAULT ''
);
