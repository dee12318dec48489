-- Work that a conductor could not do, and left as it was: a plan of a newer release, or one that cannot be decoded.
ALTER TABLE node_work
    -- The conductors that have left it. They do not claim it before retry_at; any other may at once.
    ADD COLUMN left_by       uuid[] NOT NULL DEFAULT '{}',
    ADD COLUMN left_at       timestamptz,
    ADD COLUMN retry_at      timestamptz,
    ADD COLUMN left_problem  text NOT NULL DEFAULT '',
    ADD COLUMN left_text     text NOT NULL DEFAULT '',
    -- Until then the plan was waiting for a newer conductor, which does not make it overdue.
    ADD COLUMN excused_until timestamptz;

-- Whoever writes the plan ends that, even a person who repairs it by hand.
CREATE FUNCTION forget_left_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.left_by = '{}';
    NEW.left_at = NULL;
    NEW.retry_at = NULL;
    NEW.left_problem = '';
    NEW.left_text = '';
    RETURN NEW;
END
$$;
CREATE TRIGGER node_work_forget_left_work BEFORE UPDATE OF plan ON node_work FOR EACH ROW
    WHEN (OLD.left_at IS NOT NULL) EXECUTE FUNCTION forget_left_work();
