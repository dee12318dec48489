-- A row for each erase of a machine's disks. It refers to no other table, since it outlasts the node and its history.
CREATE TABLE erasures (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid      uuid NOT NULL UNIQUE,
    node_uuid uuid NOT NULL,
    node_name text NOT NULL,
    owner     text,
    ended_at  timestamptz NOT NULL,
    -- The serial numbers of the machine and its disks, and their WWNs, in the form that is searched.
    serials   text[] NOT NULL,
    record    json NOT NULL
);
CREATE INDEX erasures_by_node_uuid ON erasures (node_uuid);
CREATE INDEX erasures_by_node_name ON erasures (node_name);
CREATE INDEX erasures_by_owner ON erasures (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX erasures_by_time ON erasures (ended_at);
CREATE INDEX erasures_by_serial ON erasures USING gin (serials);
