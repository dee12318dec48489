-- What a conductor has found out about its default kernels, ramdisks and loaders, so that any API process can validate.
ALTER TABLE conductors ADD COLUMN boot_files jsonb;
