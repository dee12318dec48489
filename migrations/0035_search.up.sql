-- The search index: what is searched of a node's encrypted or large values, in a narrow row (model.SearchEntry).
-- Neither table has a foreign key, so that a writer of nodes never waits for the indexing.
CREATE TABLE node_search (
    node_id      bigint NOT NULL,
    for_lessee   boolean NOT NULL,
    name_order   text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    uuids        text COLLATE "C",
    macs         text COLLATE "C",
    hosts        text COLLATE "C",
    addresses    text COLLATE "C",
    serials      text COLLATE "C",
    disk_serials text COLLATE "C",
    hardware     jsonb NOT NULL,
    members      jsonb NOT NULL,
    settings     jsonb NOT NULL,
    orders       jsonb NOT NULL,
    PRIMARY KEY (node_id, for_lessee)
);
CREATE INDEX node_search_by_name ON node_search (name_order);

-- The nodes whose entries are out of date. Triggers fill it, so the writes of an older release count too.
CREATE TABLE node_search_queue (
    node_id bigint NOT NULL
);
CREATE INDEX node_search_queue_by_node ON node_search_queue (node_id);

CREATE FUNCTION queue_node_for_search() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO node_search_queue VALUES (coalesce(NEW.id, OLD.id));
    RETURN NULL;
END
$$;

-- For a row that belongs to a node, and may move to another.
CREATE FUNCTION queue_part_for_search() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO node_search_queue
    SELECT DISTINCT id FROM (VALUES (OLD.node_id), (NEW.node_id)) AS changed (id) WHERE id IS NOT NULL;
    RETURN NULL;
END
$$;

CREATE TRIGGER nodes_search AFTER INSERT OR DELETE
    OR UPDATE OF name, lessee, instance_uuid, driver, driver_info, instance_info, properties, extra ON nodes
    FOR EACH ROW EXECUTE FUNCTION queue_node_for_search();

CREATE TRIGGER nodes_search_learned AFTER UPDATE OF learned ON nodes FOR EACH ROW
    WHEN ((OLD.learned->'vendor', OLD.learned->'manufacturer', OLD.learned->'model', OLD.learned->'serial',
            OLD.learned->'memory_mb', OLD.learned->'threads')
        IS DISTINCT FROM (NEW.learned->'vendor', NEW.learned->'manufacturer', NEW.learned->'model', NEW.learned->'serial',
            NEW.learned->'memory_mb', NEW.learned->'threads'))
    EXECUTE FUNCTION queue_node_for_search();
