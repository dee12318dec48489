-- The files that the boot service could not serve, by name, each with its cause and time.
ALTER TABLE boots ADD COLUMN refused_files jsonb NOT NULL DEFAULT '{}';

-- A firmware image belongs to a plan and not to a boot, so its refusal ends with the plan.
ALTER TABLE node_work ADD COLUMN refused_files jsonb NOT NULL DEFAULT '{}';
CREATE FUNCTION forget_refused_files() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.refused_files = '{}';
    RETURN NEW;
END
$$;
CREATE TRIGGER node_work_forget_refused_files BEFORE UPDATE OF plan ON node_work FOR EACH ROW
    WHEN (NEW.plan IS NULL AND OLD.refused_files <> '{}') EXECUTE FUNCTION forget_refused_files();
