// Package rekey holds the rekey command, which encrypts every stored secret with a new key.
//
// No key is ever lost: the new one is written before it is used, and the old one is kept for older backups.
package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/storage"
	"unironic/db"
	"unironic/db/seal"
)

// Command returns the rekey command.
func Command() *cobra.Command {
	var options storage.Options
	var logs logging.Options
	var newKeyFile string
	command := &cobra.Command{
		Use:   "rekey",
		Short: "Encrypt every stored secret with a new key",
		Long: "Encrypt every stored secret with a new key, in one transaction. Stop all unironic processes first.\n\n" +
			"--secret-key-file is the old key; leave it out if there was none. It is safe to run again.",
		Example: "  unironic rekey --data-dir /var/lib/unironic\n" +
			"  unironic rekey --database-url postgres://unironic@db/unironic --secret-key-file old " +
			"--new-secret-key-file new",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			count, err := rekey(command.Context(), &options, newKeyFile, logs.Logger())
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Encrypted %d values with the key in %s.\n",
				count, cmp.Or(newKeyFile, options.OwnKeyFile()))
			if newKeyFile != "" {
				fmt.Fprintln(command.OutOrStdout(), "Give it to every process with --secret-key-file.")
			} else {
				fmt.Fprintf(command.OutOrStdout(), "The old key is kept as %s.until-*.\n", options.OwnKeyFile())
			}
			fmt.Fprintln(command.OutOrStdout(), "Older backups still need the old key.")
			return nil
		},
	}
	options.Register(command.Flags())
	command.Flags().StringVar(&newKeyFile, "new-secret-key-file", "",
		"`FILE` with the new key (default: the private database replaces its own)")
	logs.Register(command.Flags())
	return command
}

func rekey(ctx context.Context, o *storage.Options, newKeyFile string, log zerolog.Logger) (count int, err error) {
	own := o.OwnKeyFile()
	if newKeyFile == "" && own == "" {
		return 0, errors.New("name the new key with --new-secret-key-file; make one with: openssl rand -base64 32")
	}
	if err := o.RequireExisting(); err != nil {
		return 0, err
	}
	err = o.WithDatabase(ctx, log, func(url string) (err error) {
		var oldKey, newKey *seal.Key
		if file := cmp.Or(o.SecretKeyFile, own); file != "" {
			if oldKey, err = seal.ReadKey(file); err != nil {
				return err
			}
		}
		// The new key is on disk before it encrypts anything, so that a second run after a crash finds it.
		next := own + ".next"
		if newKeyFile == "" {
			newKey, err = seal.EnsureKey(next)
		} else {
			newKey, err = seal.ReadKey(newKeyFile)
		}
		if err != nil {
			return err
		}
		if count, err = db.Rekey(ctx, url, oldKey, newKey); err != nil || newKeyFile != "" {
			return err
		}
		// Older backups need the old key, of which this may be the only copy.
		if err := os.Link(own, own+".until-"+time.Now().UTC().Format("20060102T150405.000Z")); err != nil {
			return fmt.Errorf("the new key is in %s and must replace the old one, which could not be kept: %w",
				next, err)
		}
		return os.Rename(next, own)
	})
	return count, err
}
