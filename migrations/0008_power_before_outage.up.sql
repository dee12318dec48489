-- A power failure makes the power state unknown. The first release kept the one before it only in the history.
UPDATE nodes n SET learned = learned || jsonb_build_object('power_before_outage', split_part(last.summary, ' -> ', 1))
FROM (
    SELECT DISTINCT ON (node_id) node_id, summary, reason->>'code' AS code FROM node_history
    WHERE node_id IN (SELECT id FROM nodes WHERE power_state = '')
        AND (event_type IN ('power', 'provisioning') OR reason->>'code' = 'restored')
    ORDER BY node_id, id DESC
) last
WHERE last.node_id = n.id AND last.code = 'power_failure' AND last.summary ~ '^power (on|off) -> '
    AND jsonb_typeof(n.learned) = 'object';
