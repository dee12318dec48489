package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/db"
	"unironic/db/local"
	"unironic/db/seal"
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

// replaceFile leaves an older file alone unless the new one is whole.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; give - to write to standard output", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".backup-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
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

// postgresClient is one run of a client program of PostgreSQL.
type postgresClient struct {
	name, url, folder string
	in                io.Reader
	out               io.Writer
}

// run keeps the password off the command line, which other users can read.
func (p postgresClient) run(ctx context.Context, args ...string) error {
	target, err := url.Parse(strings.TrimSpace(p.url))
	if err != nil || !strings.HasPrefix(target.Scheme, "postgres") {
		return errors.New("--database-url must have the form postgres://user:password@host:5432/name")
	}
	password, _ := target.User.Password()
	if password = cmp.Or(target.Query().Get("password"), password); target.User != nil {
		target.User = url.User(target.User.Username())
	}
	// The pool's settings are unknown to libpq.
	target.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(target.RawQuery, "&"), func(setting string) bool {
		return strings.HasPrefix(setting, "pool_") || strings.HasPrefix(setting, "password=")
	}), "&")

	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, p.name, append(args, "--no-password", "--dbname="+target.String())...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = p.folder, p.in, p.out, &complaints
	if password != "" {
		command.Env = append(os.Environ(), "PGPASSWORD="+password)
	}
	if err := command.Run(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH: install PostgreSQL's client programs", p.name)
	} else if err != nil {
		return fmt.Errorf("%s: %w: %s", p.name, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}
