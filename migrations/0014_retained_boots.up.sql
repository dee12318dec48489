-- The boot of a deleted node, whose machine may still be reading it. It has no token, so no agent is let in by it.
CREATE TABLE retained_boots (
    secret_hash bytea PRIMARY KEY,
    secret      bytea NOT NULL, -- sealed
    record      bytea NOT NULL, -- sealed
    runs_agent  boolean NOT NULL,
    node_uuid   uuid NOT NULL,
    -- What the node knew of its machine, by which a later node is recognised as the same one.
    systems     text[] NOT NULL,
    serial      text NOT NULL,
    macs        text[] NOT NULL,
    retained_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX retained_boots_by_node ON retained_boots (node_uuid);
CREATE INDEX retained_boots_by_system ON retained_boots USING gin (systems);
CREATE INDEX retained_boots_by_mac ON retained_boots USING gin (macs);

CREATE TABLE retained_drive_parts (
    secret_hash bytea NOT NULL REFERENCES retained_boots ON DELETE CASCADE,
    part        integer NOT NULL,
    content     bytea NOT NULL, -- sealed
    PRIMARY KEY (secret_hash, part)
);
