-- When each node's sensors are read. Conductors add the rows, so there are none while sensors are off.
CREATE TABLE sensor_reads (
    node_id       bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    due_at        timestamptz NOT NULL,
    -- Each claim raises the epoch.
    epoch         bigint NOT NULL DEFAULT 0,
    claimed_until timestamptz,
    -- What was wrong with the last reading, so that only a change is logged.
    trouble       text NOT NULL DEFAULT '',
    -- A digest of driver_info as it was stored at the last claim.
    login         text,
    -- Set when the BMC refuses that login, to the time of the node's next power poll.
    refused_until timestamptz,
    -- The driver's own: an IPMI BMC's sensor records.
    driver_cache  text NOT NULL DEFAULT ''
);
CREATE INDEX sensor_reads_due ON sensor_reads (due_at);

-- The last readings, in the order of a scrape. The next round replaces them, so they are worth no WAL.
CREATE UNLOGGED TABLE sensor_series (
    metric     text COLLATE "C" NOT NULL,
    node_id    bigint NOT NULL REFERENCES sensor_reads ON DELETE CASCADE,
    samples    text NOT NULL,
    expires_at timestamptz NOT NULL,

    PRIMARY KEY (metric, node_id)
) WITH (fillfactor = 70);
CREATE INDEX sensor_series_by_node ON sensor_series (node_id);
