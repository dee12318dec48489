CREATE TABLE chassis (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid        uuid NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz,
    description text,
    extra       json NOT NULL
);
ALTER TABLE nodes ADD FOREIGN KEY (chassis_uuid) REFERENCES chassis (uuid);
CREATE INDEX nodes_by_chassis ON nodes (chassis_uuid) WHERE chassis_uuid IS NOT NULL;

CREATE TABLE portgroups (
    id                         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid                       uuid NOT NULL UNIQUE,
    created_at                 timestamptz NOT NULL DEFAULT now(),
    updated_at                 timestamptz,
    node_id                    bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    address                    text UNIQUE,
    name                       text UNIQUE,
    mode                       text NOT NULL,
    physical_network           text,
    category                   text,
    standalone_ports_supported boolean NOT NULL,
    properties                 json NOT NULL,
    extra                      json NOT NULL
);
CREATE INDEX portgroups_by_node ON portgroups (node_id, id);
ALTER TABLE ports ADD FOREIGN KEY (portgroup_uuid) REFERENCES portgroups (uuid) ON DELETE SET NULL;
CREATE INDEX ports_by_portgroup ON ports (portgroup_uuid) WHERE portgroup_uuid IS NOT NULL;

CREATE TABLE volume_connectors (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid         uuid NOT NULL UNIQUE,
    created_at   timestamptz NOT NULL DEFAULT now(),
    updated_at   timestamptz,
    node_id      bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    type         text NOT NULL,
    connector_id text NOT NULL,
    extra        json NOT NULL,
    UNIQUE (type, connector_id)
);
CREATE INDEX volume_connectors_by_node ON volume_connectors (node_id, id);

CREATE TABLE volume_targets (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid        uuid NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz,
    node_id     bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    volume_type text NOT NULL,
    volume_id   text NOT NULL,
    boot_index  bigint NOT NULL,
    properties  bytea NOT NULL, -- sealed
    extra       json NOT NULL,
    UNIQUE (node_id, boot_index)
);

CREATE TABLE allocations (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid            uuid NOT NULL UNIQUE,
    created_at      timestamptz NOT NULL DEFAULT now(),
    updated_at      timestamptz,
    node_id         bigint UNIQUE REFERENCES nodes ON DELETE CASCADE,
    name            text UNIQUE,
    owner           text,
    resource_class  text,
    traits          text[] NOT NULL,
    candidate_nodes text[] NOT NULL,
    state           text NOT NULL,
    last_error      text NOT NULL,
    extra           json NOT NULL,

    CONSTRAINT allocations_active_has_node CHECK ((state = 'active') = (node_id IS NOT NULL))
);

-- An allocation ends with its node's instance, whichever code path removes that.
CREATE FUNCTION end_allocation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM allocations WHERE node_id = OLD.id;
    NEW.allocation_uuid = NULL;
    RETURN NEW;
END
$$;
CREATE TRIGGER nodes_end_allocation BEFORE UPDATE OF instance_uuid, allocation_uuid ON nodes FOR EACH ROW
    WHEN (OLD.allocation_uuid IS NOT NULL AND (NEW.allocation_uuid IS NULL OR NEW.instance_uuid IS NULL))
    EXECUTE FUNCTION end_allocation();

CREATE TABLE deploy_templates (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid       uuid NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz,
    name       text NOT NULL UNIQUE,
    steps      bytea NOT NULL, -- sealed
    extra      json NOT NULL
);

CREATE TABLE runbooks (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid            uuid NOT NULL UNIQUE,
    created_at      timestamptz NOT NULL DEFAULT now(),
    updated_at      timestamptz,
    name            text NOT NULL UNIQUE,
    description     text,
    owner           text,
    public          boolean NOT NULL,
    disable_ramdisk boolean NOT NULL,
    traits          text[] NOT NULL,
    steps           bytea NOT NULL, -- sealed
    extra           json NOT NULL
);

CREATE TABLE inspection_rules (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid        uuid NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz,
    description text,
    phase       text NOT NULL,
    priority    bigint NOT NULL,
    sensitive   boolean NOT NULL,
    conditions  bytea NOT NULL, -- sealed
    actions     bytea NOT NULL -- sealed
);
