-- A node's serial console, from its first use. It has a lease of its own, since a waiting node holds none.
CREATE TABLE consoles (
    node_id      bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    -- Whoever needs the console sets wanted and raises wakes. Only the holder clears it.
    wanted       boolean NOT NULL DEFAULT true,
    wakes        bigint NOT NULL DEFAULT 0,
    holder       uuid,
    epoch        bigint NOT NULL DEFAULT 0,
    state        text NOT NULL DEFAULT 'connecting',
    reason       text NOT NULL DEFAULT '',
    -- Our number for the session with the BMC, which ties input to it, and the BMC's own name for it.
    connection   bigint NOT NULL DEFAULT 0,
    bmc_session  text NOT NULL DEFAULT '',
    -- Rises when the node's BMC or its credentials change, which also clears the refusal.
    edits        bigint NOT NULL DEFAULT 0,
    -- The BMC's answer to the last login, if it refused, and the time of the next: never, after two in a row.
    refusal      text NOT NULL DEFAULT '',
    retry_at     timestamptz NOT NULL DEFAULT '-infinity',
    host_key     text NOT NULL DEFAULT '',
    host_key_for text NOT NULL DEFAULT ''
);
CREATE INDEX consoles_wanted ON consoles (holder) WHERE wanted;

CREATE TABLE console_viewers (
    node_id    bigint NOT NULL REFERENCES consoles ON DELETE CASCADE,
    id         uuid NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (node_id, id)
);

-- Not an identity column: that sequence would be unlogged too, and pg_dump fails on such a one at a standby.
CREATE SEQUENCE console_input_ids;

-- Unlogged, so that a typed password reaches no WAL archive or standby, and no crash brings back delivered input.
CREATE UNLOGGED TABLE console_input (
    node_id    bigint NOT NULL REFERENCES consoles ON DELETE CASCADE,
    id         bigint NOT NULL DEFAULT nextval('console_input_ids'),
    connection bigint NOT NULL,
    content    bytea NOT NULL, -- sealed
    PRIMARY KEY (node_id, id)
);

-- The newest output of the consoles in use. No foreign key: one statement writes for many nodes, and must neither wait
-- for a deletion nor fail by one.
CREATE TABLE console_output (
    node_id      bigint NOT NULL,
    -- How many bytes the console has printed up to the end of this chunk.
    ends_at      bigint NOT NULL,
    size         integer NOT NULL,
    recording_id bigint NOT NULL, -- or 0
    content      bytea NOT NULL, -- sealed
    PRIMARY KEY (node_id, ends_at)
) WITH (autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE console_output ALTER content SET STORAGE EXTERNAL;

-- The secrets of the boots that have ended while a console was in use. Its output may still repeat them.
CREATE TABLE console_tokens (
    node_id  bigint NOT NULL REFERENCES consoles ON DELETE CASCADE,
    ended_at timestamptz NOT NULL DEFAULT now(),
    secret   bytea NOT NULL, -- sealed
    token    bytea NOT NULL -- sealed
);
CREATE INDEX console_tokens_by_node ON console_tokens (node_id);

-- Like plan_runs, this outlives its node.
CREATE TABLE console_recordings (
    node_id    bigint NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    operation  text NOT NULL,
    request_id text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    outcome    text NOT NULL DEFAULT '',
    -- When the console was first live.
    live_at    timestamptz,
    -- Why the console was last out of reach.
    trouble    text NOT NULL DEFAULT '',
    -- Both are NULL while the output is in console_output.
    size       integer,
    content    bytea, -- sealed
    PRIMARY KEY (node_id, id)
);
CREATE UNIQUE INDEX console_recordings_running ON console_recordings (node_id) WHERE ended_at IS NULL;
