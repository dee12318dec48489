-- The TCP port of a node's ipmitool-socat console. It is held for as long as its conductor's registration lasts.
CREATE TABLE console_ports (
    node_id    bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    state      text NOT NULL DEFAULT 'opening' CHECK (state IN ('opening', 'open', 'suspended', 'closing')),
    -- Rises when the port is to close or to open, so that no client outlasts either.
    generation bigint NOT NULL DEFAULT 0,
    holder     uuid,
    -- Where it was last open.
    host       text NOT NULL DEFAULT '',
    port       integer NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX console_ports_address ON console_ports (host, port) WHERE port > 0 AND state <> 'closing';
