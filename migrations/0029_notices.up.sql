-- The site's webhook. There is a row while some process has --webhook-url, and for a while after.
CREATE TABLE webhook (
    single       boolean PRIMARY KEY DEFAULT true CONSTRAINT webhook_is_one_row CHECK (single),
    -- The processes take turns to look at the attention list. Each turn raises look.
    look         bigint NOT NULL DEFAULT 0,
    looked_at    timestamptz NOT NULL DEFAULT now(),
    next_look_at timestamptz NOT NULL DEFAULT now(),
    -- The message that is being delivered. Each attempt sends the same id and bytes.
    message_id   text NOT NULL DEFAULT '',
    body         text NOT NULL DEFAULT '',
    notices      integer NOT NULL DEFAULT 0,
    oldest_at    timestamptz,
    attempts     integer NOT NULL DEFAULT 0,
    next_post_at timestamptz NOT NULL DEFAULT now(),
    -- When the last message was made, and how many notices have gone out since there was last a lull.
    composed_at  timestamptz NOT NULL DEFAULT now(),
    recent       integer NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

-- It signs the messages of a site that gives no secret of its own.
CREATE TABLE webhook_secret (
    single boolean PRIMARY KEY DEFAULT true CONSTRAINT webhook_secret_is_one_row CHECK (single),
    secret bytea NOT NULL -- sealed
);

-- The outbox: what is to be told, and is in no message yet.
CREATE TABLE notices (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    of_rollout boolean NOT NULL,
    content    json NOT NULL
);

-- What the webhook was last told of a node, and what has been seen since. No foreign key: a deletion is told too.
CREATE TABLE watched_nodes (
    node_uuid uuid PRIMARY KEY,
    node_name text NOT NULL,
    told      text NOT NULL,
    told_at   timestamptz NOT NULL,
    -- How many problems were told in close succession.
    repeats   integer NOT NULL,
    seen      text NOT NULL,
    seen_at   timestamptz NOT NULL
);
