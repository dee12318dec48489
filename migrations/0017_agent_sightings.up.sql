-- What the agent of a node's last boot was last heard to say. Heartbeats write only to boots.
ALTER TABLE nodes ADD COLUMN former_agent_version text NOT NULL DEFAULT '', ADD COLUMN former_heartbeat timestamptz;

-- The first refusal of each kind of an agent's request, while the boot waited for one.
ALTER TABLE boots ADD COLUMN turned_away jsonb NOT NULL DEFAULT '[]';
