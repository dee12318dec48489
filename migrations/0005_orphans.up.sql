-- A list leaves out nodes that have a parent, so a child whose parent was deleted could not be seen.
WITH orphans AS (
    SELECT id, parent_node FROM nodes n
    WHERE parent_node IS NOT NULL AND NOT EXISTS (SELECT FROM nodes WHERE uuid = n.parent_node)
), mended AS (
    UPDATE nodes n SET parent_node = NULL FROM orphans o WHERE n.id = o.id
    RETURNING n.id, n.uuid, n.name, n.provision_state, n.target_provision_state,
        'Its parent node ' || o.parent_node || ' was deleted, so it has no parent now.' AS words
)
INSERT INTO node_history (node_id, node_uuid, node_name, event_type, summary, reason, state, target_state)
SELECT id, uuid, coalesce(name, ''), 'management', words || ' [client unironic migrate]',
    jsonb_build_object('code', 'parent_deleted', 'text', words, 'severity', 'INFO',
        'actor', jsonb_build_object('client', 'unironic migrate')),
    provision_state, target_provision_state
FROM mended;

-- Checked at the commit, because a dry run of an import writes a child without its parent.
ALTER TABLE nodes ADD CONSTRAINT nodes_parent_exists FOREIGN KEY (parent_node) REFERENCES nodes (uuid)
    ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED;
