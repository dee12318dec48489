// Package backup holds the backup and restore commands.
//
// A backup is the SQL of pg_dump, wrapped in one transaction whose last statement marks the database as restored. So a
// truncated file restores nothing, and the plans in a backup never run, whichever tool loads it.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/atomicfile"
	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/storage"
	"unironic/db"
	"unironic/db/local"
)

// These lines enclose the output of pg_dump.
const (
	backupStart = "-- A backup of unironic. Load it with: unironic restore FILE\nBEGIN;\n"
	backupEnd   = "RESET search_path;\n" + db.RestoreMark + ";\nCOMMIT;\n"
)

// Command returns the backup command.
func Command() *cobra.Command {
	var options storage.Options
	var logs logging.Options
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database to a file, or to standard output for -",
		Long: "Write the database to a file, or to standard output for -. unironic may be running.\n\n" +
			"The secret key is not in the backup, which cannot be used without it.",
		Example: "  unironic backup --data-dir /var/lib/unironic backup.sql\n" +
			"  unironic backup --data-dir /var/lib/unironic - | gzip > backup.sql.gz",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.RequireExisting(); err != nil {
				return err
			}
			write := func(out io.Writer) error { return backup(command.Context(), &options, out, logs.Logger()) }
			if args[0] == "-" {
				return write(command.OutOrStdout())
			}
			if err := atomicfile.Replace(args[0], write); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Keep a copy of %s too, in another place.\n",
				args[0], cmp.Or(options.SecretKeyFile, options.OwnKeyFile(), "the secret key"))
			return nil
		},
	}
	options.Register(command.Flags())
	logs.Register(command.Flags())
	return command
}

func backup(ctx context.Context, o *storage.Options, out io.Writer, log zerolog.Logger) error {
	dump := func(url, workingFolder string) error {
		if _, err := io.WriteString(out, backupStart); err != nil {
			return err
		}
		program := postgresClient{name: "pg_dump", url: url, folder: workingFolder, out: out}
		// The unlogged tables hold typed input, which must not be typed again after a restore, and sensor readings.
		err := program.run(ctx, "--no-owner", "--no-privileges", "--no-tablespaces", "--no-unlogged-table-data")
		if err != nil {
			return err
		}
		_, err = io.WriteString(out, backupEnd)
		return err
	}
	err := o.WithDatabase(ctx, log, func(url string) error { return dump(url, "") })
	if !errors.Is(err, local.ErrInUse) {
		return err
	}
	folder, err := o.Folder()
	if err != nil {
		return err
	}
	// A running unironic holds the private server. Its socket's path may be too long to connect to, so pg_dump
	// starts in that folder and reaches the socket through /proc/self/cwd.
	return dump("postgres://unironic@/postgres?host=/proc/self/cwd&port=5432&sslmode=disable",
		filepath.Join(folder, "postgres", "run"))
}
