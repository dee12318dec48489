package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/storage"
	"unironic/db"
	"unironic/db/seal"
)

// RestoreCommand returns the restore command.
func RestoreCommand() *cobra.Command {
	var options storage.Options
	var logs logging.Options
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
			ctx, log := command.Context(), logs.Logger()
			if inPlace == (len(args) == 1) {
				return errors.New("give either a backup file or --in-place")
			}
			// Opening the private database would otherwise make a new key, which cannot decrypt the backup.
			if file := cmp.Or(options.SecretKeyFile, options.OwnKeyFile()); file != "" {
				if _, err := seal.ReadKey(file); err != nil {
					return fmt.Errorf("%w; copy the backup's key there, or name it with --secret-key-file", err)
				}
			}
			if inPlace {
				err = markRestored(ctx, &options, log)
			} else {
				err = load(ctx, &options, args[0], log)
			}
			if err != nil {
				return err
			}
			opened, err := options.Open(ctx, log)
			if err != nil {
				return fmt.Errorf("the data is in place and need not be restored again, but: %w", err)
			}
			fmt.Fprintln(command.OutOrStdout(), "The database is restored.")
			return opened.Close()
		},
	}
	options.Register(command.Flags())
	command.Flags().BoolVar(&inPlace, "in-place", false,
		"take no file: the database was brought back another way, as from a snapshot")
	logs.Register(command.Flags())
	return command
}

func markRestored(ctx context.Context, o *storage.Options, log zerolog.Logger) error {
	if err := o.RequireExisting(); err != nil {
		return err
	}
	return o.WithDatabase(ctx, log, func(url string) error { return db.MarkRestored(ctx, url) })
}

func load(ctx context.Context, o *storage.Options, path string, log zerolog.Logger) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	input := bufio.NewReader(file)
	if start, _ := input.Peek(len(backupStart)); string(start) != backupStart {
		return fmt.Errorf("%s was not written by unironic backup, or is compressed; "+
			"load other dumps with their own tool, then use --in-place", path)
	}
	return o.WithDatabase(ctx, log, func(url string) error {
		if used, err := db.HasSchema(ctx, url); err != nil {
			return err
		} else if used {
			return errors.New("the database is not empty: restore into a new folder or database, " +
				"on which unironic has not run")
		}
		psql := postgresClient{name: "psql", url: url, in: input}
		err := psql.run(ctx, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse")
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		if loaded, err := db.HasSchema(ctx, url); err != nil || loaded {
			return err
		}
		return fmt.Errorf("nothing was restored: %s is cut short", path)
	})
}
