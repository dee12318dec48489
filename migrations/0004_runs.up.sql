-- Like history, both tables outlive their node.

-- How long each step of a plan took, written when the plan ends or is suspended.
CREATE TABLE plan_runs (
    node_id    bigint NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    operation  text NOT NULL,
    request_id text NOT NULL,
    timings    json NOT NULL,
    PRIMARY KEY (node_id, id)
);

-- The archives that agents gave of their logs when a run failed.
CREATE TABLE agent_logs (
    node_id    bigint NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL DEFAULT now(),
    operation  text NOT NULL,
    size       bigint NOT NULL,
    content    bytea NOT NULL, -- sealed
    PRIMARY KEY (node_id, id)
);
