-- A conductor of release 00c43e1 fails a step that it does not know. Every later one registers with this set.
ALTER TABLE conductors ADD COLUMN leaves_newer_plans boolean NOT NULL DEFAULT false;

-- One that was left running gets no new lease while a later one serves its group. It keeps those that it holds, since
-- it may be talking to their BMCs.
CREATE FUNCTION skip_old_conductors_claim() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM conductors claimer JOIN conductors later USING (conductor_group)
        WHERE claimer.id = NEW.holder AND NOT claimer.leaves_newer_plans
            AND later.leaves_newer_plans AND later.expires_at > now()
    ) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END
$$;
CREATE TRIGGER node_work_skip_old_conductors_claim BEFORE UPDATE OF holder ON node_work FOR EACH ROW
    WHEN (OLD.holder IS NULL AND NEW.holder IS NOT NULL) EXECUTE FUNCTION skip_old_conductors_claim();
