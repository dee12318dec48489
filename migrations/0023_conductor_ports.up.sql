-- The conductor has --socat-listen.
ALTER TABLE conductors ADD COLUMN opens_console_ports boolean NOT NULL DEFAULT false;
