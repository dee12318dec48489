package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/db"
	"unironic/db/seal"
)

func restoreCommand() *cobra.Command {
	var options storageOptions
	var logging logOptions
	var inPlace bool
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty database, from a file or from standard input for -",
		Long: "Load a backup into an empty database, from a file or from standard input for -.\n\n" +
			"Work that was under way in the backup fails without touching the machines.",
		Example: "  unironic restore --data-dir /var/lib/unironic --secret-key-file key backup.sql\n" +
			"  unironic restore --database-url postgres://unironic@db/unironic --secret-key-file key --in-place",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx, log := command.Context(), logging.logger()
			if inPlace == (len(args) == 1) {
				return errors.New("give either a backup file or --in-place")
			}
			// Opening the private database would otherwise make a key, which fits no backup.
			if file := cmp.Or(options.secretKeyFile, options.ownKeyFile()); file != "" {
				if _, err := seal.ReadKey(file); err != nil {
					return fmt.Errorf("%w; copy the backup's key there, or name it with --secret-key-file", err)
				}
			}
			if inPlace {
				err = options.markRestored(ctx, log)
			} else {
				err = options.load(ctx, args[0], log)
			}
			if err != nil {
				return err
			}
			opened, err := options.open(ctx, log)
			if err != nil {
				return fmt.Errorf("the data is in place and need not be restored again, but: %w", err)
			}
			fmt.Fprintln(command.OutOrStdout(), "The database is restored.")
			return opened.close()
		},
	}
	options.register(command.Flags())
	command.Flags().BoolVar(&inPlace, "in-place", false, "take no file: the database was brought back another way, as from a snapshot")
	logging.register(command.Flags())
	return command
}

func (o *storageOptions) markRestored(ctx context.Context, log zerolog.Logger) error {
	if err := o.requireExisting(); err != nil {
		return err
	}
	return o.withDatabase(ctx, log, func(url string) error { return db.MarkRestored(ctx, url) })
}

func (o *storageOptions) load(ctx context.Context, path string, log zerolog.Logger) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	backup := bufio.NewReader(file)
	if start, _ := backup.Peek(len(backupStart)); string(start) != backupStart {
		return fmt.Errorf("%s was not written by unironic backup, or is compressed; load other dumps with their own tool, then use --in-place", path)
	}
	return o.withDatabase(ctx, log, func(url string) error {
		if used, err := db.HasSchema(ctx, url); err != nil {
			return err
		} else if used {
			return errors.New("the database is not empty: restore into a new folder or database, on which unironic has not run")
		}
		if err := (postgresClient{name: "psql", url: url, in: backup}).run(ctx, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"); err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		if loaded, err := db.HasSchema(ctx, url); err != nil || loaded {
			return err
		}
		return fmt.Errorf("nothing was restored: %s is cut short", path)
	})
}
