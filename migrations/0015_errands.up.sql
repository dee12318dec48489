-- The last work that a node's plan has asked of its parent or of a child, and how that ended. The relative's conductor
-- writes the end here, so it needs no lock on the node that asked.
CREATE TABLE errands (
    node_id bigint NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
    -- How many plans the asking one has suspended. Each may be waiting for an errand of its own.
    depth   integer NOT NULL,
    id      uuid NOT NULL UNIQUE,
    ended   boolean NOT NULL DEFAULT false,
    failure text NOT NULL DEFAULT '',
    PRIMARY KEY (node_id, depth)
);
