CREATE TABLE rollouts (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid              uuid NOT NULL UNIQUE,
    created_at        timestamptz NOT NULL DEFAULT now(),
    updated_at        timestamptz,
    ended_at          timestamptz,
    state             text NOT NULL,
    reason            text NOT NULL,
    query             text NOT NULL,
    -- The runbook as it was at the start. Its steps are encrypted.
    runbook_uuid      uuid NOT NULL,
    runbook_name      text NOT NULL,
    traits            text[] NOT NULL,
    steps             bytea NOT NULL,
    disable_ramdisk   boolean NOT NULL,
    batch             integer NOT NULL,
    max_failures      integer NOT NULL,
    failures_accepted integer NOT NULL,
    one_per           text NOT NULL,
    -- The starter's roles are those in the owner, or those for the whole system if there is no owner.
    starter           jsonb NOT NULL,
    owner             text,
    roles             text[] NOT NULL,
    -- lineage.rolled_back_at when the rollout last looked at it.
    rollback_seen     timestamptz,
    -- How many of its rows in rollout_turns are in each state.
    pending           integer NOT NULL,
    working           integer NOT NULL,
    succeeded         integer NOT NULL,
    failed            integer NOT NULL,
    skipped           integer NOT NULL,
    CONSTRAINT rollouts_keep_their_batch CHECK (working BETWEEN 0 AND batch)
);

CREATE INDEX rollouts_unended ON rollouts (id) WHERE ended_at IS NULL;

-- Each node of a rollout. It has no foreign key to nodes, since it must tell of a node that was deleted.
CREATE TABLE rollout_turns (
    rollout_id   bigint NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    position     integer NOT NULL,
    node_id      bigint NOT NULL,
    node_uuid    uuid NOT NULL,
    node_name    text NOT NULL,
    -- What the starter confirmed.
    owner        text NOT NULL,
    lessee       text NOT NULL,
    action       text NOT NULL,
    erases_disks boolean NOT NULL,
    -- The node's value of rollouts.one_per.
    value        text NOT NULL,
    state        text NOT NULL,
    reason       text NOT NULL,
    -- Set once the turn has been put off, because this conductor group had no conductor.
    awaits_group text,
    put_off_at   timestamptz,
    -- The node's last event when its work had been started. Later ones tell how that ended.
    after_event  bigint,
    started_at   timestamptz,
    ended_at     timestamptz,
    PRIMARY KEY (rollout_id, position)
);

CREATE INDEX rollout_turns_by_state ON rollout_turns (rollout_id, state, position);
CREATE INDEX rollout_turns_open ON rollout_turns (node_id) WHERE state IN ('pending', 'working');
CREATE UNIQUE INDEX rollout_turns_one_at_work ON rollout_turns (node_id) WHERE state = 'working';
