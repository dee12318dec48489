CREATE TRIGGER node_facts_search AFTER INSERT OR UPDATE ON node_facts FOR EACH ROW
    WHEN (NEW.kind IN ('inventory', 'firmware', 'bios')) EXECUTE FUNCTION queue_part_for_search();
CREATE TRIGGER node_facts_search_deleted AFTER DELETE ON node_facts FOR EACH ROW
    WHEN (OLD.kind IN ('inventory', 'firmware', 'bios')) EXECUTE FUNCTION queue_part_for_search();

-- Every trigger is now in place, so no later change is missed. Reading nodes blocks no writer.
INSERT INTO node_search_queue SELECT id FROM nodes;
