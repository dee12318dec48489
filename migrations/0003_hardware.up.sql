-- What a machine has told of itself: its BIOS settings, its firmware and its inventory.
CREATE TABLE node_facts (
    node_id    bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    kind       text NOT NULL,
    content    json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz,
    PRIMARY KEY (node_id, kind)
);

-- An inspection report waits here for a conductor, and goes with the boot that it came from.
ALTER TABLE boots ADD COLUMN report json;
