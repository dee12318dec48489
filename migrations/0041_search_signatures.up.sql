-- A few bytes for each node, by which a search for an identifier passes over most entries (db/search_signature.go).
CREATE TABLE node_search_signatures (
    node_id   bigint PRIMARY KEY,
    signature bit(512) NOT NULL
);

INSERT INTO node_search_queue SELECT id FROM nodes;
