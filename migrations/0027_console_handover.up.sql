-- Set when the node's owner changes while its console is in use, so that console_output may be the former owner's.
ALTER TABLE consoles ADD COLUMN handed_over boolean NOT NULL DEFAULT false;
