-- A bytea column marked "sealed" holds a value of package db/seal.
-- Free-form objects are json, not jsonb, which would rewrite numbers and refuse \u0000.

-- PL/pgSQL is compiled once for each connection. An SQL function in a constraint is parsed for each write.
CREATE FUNCTION is_reason(reason jsonb) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN coalesce(reason->>'code' <> '' AND reason->>'text' ~ '\S', false);
END
$$;

CREATE TABLE nodes (
    id                     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid                   uuid NOT NULL CONSTRAINT nodes_uuid_unique UNIQUE,
    created_at             timestamptz NOT NULL DEFAULT now(),
    updated_at             timestamptz,
    name                   text CONSTRAINT nodes_name_unique UNIQUE,
    description            text,
    owner                  text,
    lessee                 text,
    resource_class         text,
    shard                  text,
    conductor_group        text NOT NULL,
    chassis_uuid           uuid,
    parent_node            uuid,
    allocation_uuid        uuid,
    traits                 text[] NOT NULL,
    driver                 text NOT NULL,
    interfaces             jsonb NOT NULL,
    driver_info            bytea NOT NULL, -- sealed
    properties             json NOT NULL,
    extra                  json NOT NULL,
    network_data           json NOT NULL,
    instance_info          bytea NOT NULL, -- sealed
    instance_uuid          uuid CONSTRAINT nodes_instance_uuid_unique UNIQUE,
    instance_name          text,
    automated_clean        boolean,
    disable_power_off      boolean NOT NULL,
    console_enabled        boolean NOT NULL,
    protected              boolean NOT NULL,
    protected_reason       text,
    retired                boolean NOT NULL,
    retired_reason         text,
    provision_state        text NOT NULL,
    target_provision_state text NOT NULL,
    provision_updated_at   timestamptz,
    power_state            text NOT NULL,
    target_power_state     text NOT NULL,
    last_error             text NOT NULL,
    maintenance            boolean NOT NULL,
    maintenance_reason     text,
    fault                  text NOT NULL,
    busy                   boolean NOT NULL,
    state_cause            jsonb NOT NULL,
    -- The state that state_cause was given for, so that an older reason cannot stand in.
    state_cause_for        text NOT NULL,
    maintenance_cause      jsonb,
    clean_step             json NOT NULL,
    deploy_step            json NOT NULL,
    service_step           json NOT NULL,
    raid_config            json NOT NULL,
    target_raid_config     json NOT NULL,
    inspection_started_at  timestamptz,
    inspection_finished_at timestamptz,
    boot_mode              text NOT NULL,
    secure_boot            boolean,
    health                 text NOT NULL,
    systems                text[] NOT NULL,
    learned                jsonb NOT NULL,

    CONSTRAINT nodes_state_has_reason CHECK (state_cause_for = provision_state AND is_reason(state_cause)),
    CONSTRAINT nodes_maintenance_has_reason CHECK (maintenance = is_reason(maintenance_cause)),
    CONSTRAINT nodes_fault_is_maintenance CHECK (fault = '' OR maintenance)
);
CREATE INDEX nodes_by_system ON nodes USING gin (systems) WITH (fastupdate = off);
CREATE INDEX nodes_by_parent ON nodes (parent_node) WHERE parent_node IS NOT NULL;

CREATE TABLE ports (
    id                    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid                  uuid NOT NULL CONSTRAINT ports_uuid_unique UNIQUE,
    created_at            timestamptz NOT NULL DEFAULT now(),
    updated_at            timestamptz,
    node_id               bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    address               text NOT NULL CONSTRAINT ports_address_unique UNIQUE,
    name                  text CONSTRAINT ports_name_unique UNIQUE,
    description           text,
    vendor                text,
    category              text,
    physical_network      text,
    portgroup_uuid        uuid,
    pxe_enabled           boolean NOT NULL,
    is_smartnic           boolean NOT NULL,
    for_dynamic_portgroup boolean NOT NULL,
    local_link_connection json NOT NULL,
    internal_info         json NOT NULL,
    extra                 json NOT NULL
);
CREATE INDEX ports_by_node ON ports (node_id, id);

-- No foreign key: history outlives its node.
CREATE TABLE node_history (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid         uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    node_id      bigint NOT NULL,
    node_uuid    uuid NOT NULL,
    node_name    text NOT NULL,
    event_type   text NOT NULL,
    summary      text NOT NULL,
    reason       jsonb NOT NULL CONSTRAINT node_history_has_reason CHECK (is_reason(reason)),
    state        text NOT NULL,
    target_state text NOT NULL,
    seconds      bigint
);
CREATE INDEX node_history_by_node ON node_history (node_id, id);
CREATE INDEX node_history_of_deleted ON node_history (created_at) WHERE event_type = 'deletion';

-- One row for each start of a conductor. A row that has expired never comes alive again.
CREATE TABLE conductors (
    id              uuid PRIMARY KEY,
    name            text NOT NULL,
    conductor_group text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    updated_at      timestamptz NOT NULL DEFAULT now(),
    expires_at      timestamptz NOT NULL
);

CREATE TABLE node_work (
    node_id       bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    plan          bytea, -- sealed
    due_at        timestamptz,
    wakes         bigint NOT NULL DEFAULT 0,
    holder        uuid,
    epoch         bigint NOT NULL DEFAULT 0,
    -- The lease is for a power poll, which any request may pre-empt.
    polling       boolean NOT NULL DEFAULT false,
    poll_at       timestamptz,
    poll_failures integer NOT NULL DEFAULT 0,
    clean_slot    text CONSTRAINT node_work_clean_slot CHECK (clean_slot IN ('queued', 'held')),
    queued_at     timestamptz,

    CONSTRAINT node_work_plan_is_due CHECK (plan IS NULL OR due_at IS NOT NULL)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX node_work_due ON node_work (due_at) WHERE holder IS NULL AND due_at IS NOT NULL;
CREATE INDEX node_work_poll_due ON node_work (poll_at) WHERE holder IS NULL AND due_at IS NULL AND poll_at IS NOT NULL;
CREATE INDEX node_work_by_holder ON node_work (holder) WHERE holder IS NOT NULL;
CREATE INDEX node_work_by_clean_slot ON node_work (clean_slot, queued_at) WHERE clean_slot IS NOT NULL;

CREATE TABLE boots (
    node_id        bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    secret_hash    bytea NOT NULL UNIQUE,
    secret         bytea NOT NULL, -- sealed
    record         bytea NOT NULL, -- sealed
    runs_agent     boolean NOT NULL,
    token          bytea NOT NULL, -- sealed
    token_in_iso   boolean NOT NULL,
    agent_url      text NOT NULL DEFAULT '',
    agent_version  text NOT NULL DEFAULT '',
    agent_ca       text NOT NULL DEFAULT '',
    last_heartbeat timestamptz,
    milestones     jsonb NOT NULL DEFAULT '[]'
);

-- Apart from the node, since one may be 64 MiB.
CREATE TABLE config_drives (
    node_id bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    content bytea NOT NULL -- sealed
);

CREATE TABLE calls (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node_id    bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    expires_at timestamptz NOT NULL,
    request    bytea NOT NULL, -- sealed
    taken      boolean NOT NULL DEFAULT false,
    reply      bytea -- sealed
);
CREATE INDEX calls_by_node ON calls (node_id);

-- A known text, sealed, by which a start with the wrong key is noticed.
CREATE TABLE key_check (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    sealed   bytea NOT NULL
);
