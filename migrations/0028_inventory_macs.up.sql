-- The inventory is searched as text, since it may hold a \u0000, which PostgreSQL's JSON operators refuse.
CREATE FUNCTION macs_in(inventory json) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT lower(found[1]) FROM regexp_matches(inventory::text, '"mac_address": ?"([0-9A-Fa-f:]{17})"', 'g') AS found)
$$;

CREATE INDEX node_facts_by_mac ON node_facts USING gin (macs_in(content)) WITH (fastupdate = off) WHERE kind = 'inventory';
