-- Earlier releases kept no former owners, and showed every user all of the history. The present owner keeps seeing it.
-- This is a migration of its own, so that the table can be written meanwhile.
UPDATE node_history h SET owner = n.owner FROM nodes n WHERE n.id = h.node_id AND n.owner IS NOT NULL;
