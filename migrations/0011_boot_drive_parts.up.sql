-- A large config drive that is attached beside a live ISO. It is apart from the boot's record, which is read for every
-- request of the BMC, and in parts, so that serving it never holds it whole.
CREATE TABLE boot_drive_parts (
    node_id bigint NOT NULL REFERENCES boots ON DELETE CASCADE,
    part    integer NOT NULL,
    content bytea NOT NULL, -- sealed
    PRIMARY KEY (node_id, part)
);
