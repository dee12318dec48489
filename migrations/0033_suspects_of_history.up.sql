-- A node whose last event is a warning needs attention.
CREATE FUNCTION suspect_warned_node() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.reason->>'severity' <> 'INFO' THEN
        PERFORM suspect(NEW.node_id);
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER node_history_suspect AFTER INSERT OR UPDATE OF reason ON node_history
    FOR EACH ROW EXECUTE FUNCTION suspect_warned_node();
