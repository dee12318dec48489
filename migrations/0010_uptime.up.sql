-- A row is a span of time in which a process served a role. The gaps between spans are the service's own outages,
-- which count against no deadline.
CREATE TABLE uptime (
    process    uuid NOT NULL,
    role       text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at    timestamptz NOT NULL DEFAULT now(),
    stopped    boolean NOT NULL DEFAULT false,

    PRIMARY KEY (process, role, started_at)
);
