-- The URLs at which machines reach the process, so that a boot that depends on one that is gone can be prepared again.
ALTER TABLE uptime ADD COLUMN urls text[] NOT NULL DEFAULT '{}';
-- Where other processes fetch files from its cache, and the key that signs their requests.
ALTER TABLE uptime ADD COLUMN peer_url text NOT NULL DEFAULT '';
ALTER TABLE uptime ADD COLUMN peer_key bytea; -- sealed
