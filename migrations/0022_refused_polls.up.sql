-- The last poll failed because the BMC refused the credentials. It counts only while poll_failures is above zero.
ALTER TABLE node_work ADD COLUMN poll_refused boolean NOT NULL DEFAULT false;
