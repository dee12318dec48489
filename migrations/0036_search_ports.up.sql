CREATE TRIGGER ports_search AFTER INSERT OR DELETE OR UPDATE OF node_id, address ON ports
    FOR EACH ROW EXECUTE FUNCTION queue_part_for_search();
