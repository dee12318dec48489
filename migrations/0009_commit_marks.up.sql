-- These tables show whether a failover or a restore has lost commits. See db/rollback.go.

CREATE TABLE lineage (
    single         boolean PRIMARY KEY DEFAULT true CONSTRAINT lineage_is_one_row CHECK (single),
    -- Names this database in the processes' journals. Backups and replicas share it.
    id             uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The server on which the data was last known to be whole.
    server         jsonb,
    -- When lost commits were last dealt with, and how they were lost (model.Rollback).
    rolled_back_at timestamptz,
    rollback       integer,
    -- Another server has been found, and the writers are reporting on it.
    review_of      jsonb,
    review_since   timestamptz
);
INSERT INTO lineage DEFAULT VALUES;

-- A row for each journal.
CREATE TABLE writers (
    id          uuid PRIMARY KEY,
    seen_at     timestamptz,
    stopped     boolean NOT NULL DEFAULT false,
    -- At seen_at, commits waited for a standby.
    synchronous boolean NOT NULL DEFAULT false,
    -- Its report in the review under way. A report of loss has the nodes that the lost commits changed.
    report      text CONSTRAINT writers_report CHECK (report IN ('whole', 'lost')),
    stale_nodes bigint[] NOT NULL DEFAULT '{}'
) WITH (fillfactor = 20);

-- No foreign key, since every transaction writes here.
CREATE TABLE commit_marks (
    writer uuid NOT NULL,
    slot   integer NOT NULL,
    mark   bigint NOT NULL,
    PRIMARY KEY (writer, slot)
) WITH (fillfactor = 20);
