-- The steps of a servicing or a manual cleaning that has failed, kept for a retry while the node is in that state.
CREATE TABLE failed_requests (
    node_id bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    request bytea NOT NULL -- sealed
);
