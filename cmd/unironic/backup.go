package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/db"
	"unironic/db/local"
)

// A backup is pg_dump's SQL as one transaction that ends by marking the database as restored. So a
// file cut short restores nothing, and no way of loading it lets its plans run.
const (
	backupStart = "-- A backup of unironic. Load it with: unironic restore FILE\nBEGIN;\n"
	backupEnd   = "RESET search_path;\n" + db.RestoreMark + ";\nCOMMIT;\n"
)

func backupCommand() *cobra.Command {
	var options storageOptions
	var logging logOptions
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database to a file, or to standard output for -",
		Long: "Write the database to a file, or to standard output for -. unironic may be running.\n\n" +
			"The secret key is not in the backup, which cannot be used without it.",
		Example: "  unironic backup --data-dir /var/lib/unironic backup.sql\n" +
			"  unironic backup --data-dir /var/lib/unironic - | gzip > backup.sql.gz",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.requireExisting(); err != nil {
				return err
			}
			write := func(out io.Writer) error { return options.backup(command.Context(), out, logging.logger()) }
			if args[0] == "-" {
				return write(command.OutOrStdout())
			}
			if err := replaceFile(args[0], write); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Keep a copy of %s too, in another place.\n",
				args[0], cmp.Or(options.secretKeyFile, options.ownKeyFile(), "the secret key"))
			return nil
		},
	}
	options.register(command.Flags())
	logging.register(command.Flags())
	return command
}

func (o *storageOptions) backup(ctx context.Context, out io.Writer, log zerolog.Logger) error {
	dump := func(url, workingFolder string) error {
		if _, err := io.WriteString(out, backupStart); err != nil {
			return err
		}
		program := postgresClient{name: "pg_dump", url: url, folder: workingFolder, out: out}
		if err := program.run(ctx, "--no-owner", "--no-privileges", "--no-tablespaces"); err != nil {
			return err
		}
		_, err := io.WriteString(out, backupEnd)
		return err
	}
	err := o.withDatabase(ctx, log, func(url string) error { return dump(url, "") })
	if !errors.Is(err, local.ErrInUse) {
		return err
	}
	folder, err := o.folder()
	if err != nil {
		return err
	}
	// By way of the working folder, since the socket's own path may be too long.
	return dump("postgres://unironic@/postgres?host=/proc/self/cwd&port=5432&sslmode=disable", filepath.Join(folder, "postgres", "run"))
}
