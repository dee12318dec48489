-- When the node began to use the machine that it points at. Of two nodes for one machine, the earlier keeps it.
ALTER TABLE nodes ADD COLUMN in_use_since timestamptz;

UPDATE nodes SET in_use_since = CASE
    -- These did not count as in use, so another node may have taken the machine since.
    WHEN provision_state IN ('deploy failed', 'error') THEN now()
    -- Only the address is known: the node was pointed at this machine after its BMC was last identified.
    WHEN cardinality(systems) <= 1 THEN coalesce(updated_at, created_at)
    ELSE coalesce(provision_updated_at, created_at) END
WHERE provision_state NOT IN
        ('enroll', 'verifying', 'manageable', 'available', 'inspect failed', 'clean failed', 'adopt failed')
    AND NOT (provision_state IN ('deploy failed', 'error') AND last_error LIKE '%is the same machine%');

-- The system's UUID becomes an identity of its own, also for nodes in maintenance, whose BMCs are not asked.
UPDATE nodes SET systems = systems || ARRAY(
    SELECT DISTINCT 'uuid:' || split_part(system, '#', 2) FROM unnest(systems) AS system WHERE system LIKE '%#_%');

-- The settings of the conductor that started last in each group, by which the API accepts or refuses a request.
CREATE TABLE conductor_policies (
    conductor_group text PRIMARY KEY,
    policy          jsonb NOT NULL
);
