-- The process behind a registration, whose heartbeat in uptime shows its death long before its leases expire.
-- Both are null for a conductor of an earlier release.
ALTER TABLE conductors ADD COLUMN process uuid, ADD COLUMN pid integer;
