-- A few bytes for each node, by which a search for an identifier passes over most entries (db/search_signature.go).
CREATE TABLE node_search_signatures (
    node_id   bigint PRIMARY KEY,
    signature bit(512) NOT NULL
);

-- An older process indexes a node without signing it. With all bits set, no search passes over that node.
CREATE FUNCTION sign_blindly() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO node_search_signatures VALUES (NEW.node_id, ~0::bit(512))
    ON CONFLICT (node_id) DO UPDATE SET signature = excluded.signature;
    RETURN NULL;
END
$$;

CREATE TRIGGER node_search_sign AFTER INSERT ON node_search FOR EACH ROW
    WHEN (current_setting('unironic.signs', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION sign_blindly();

INSERT INTO node_search_signatures SELECT DISTINCT node_id, ~0::bit(512) FROM node_search;
