package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unironic/db"
	"unironic/db/local"
	"unironic/db/seal"
)

type storageOptions struct {
	dataDir, databaseURL, secretKeyFile string
}

func (o *storageOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.dataDir, "data-dir", "", "`DIR` for the private database and downloads (default: /var/lib/unironic for root, else ~/.local/share/unironic)")
	flags.StringVar(&o.databaseURL, "database-url", "", "`URL` of PostgreSQL (default: run a private one)")
	flags.StringVar(&o.secretKeyFile, "secret-key-file", "", "`FILE` whose key seals stored secrets (default: the private database makes its own)")
}

// folder returns the data folder.
func (o *storageOptions) folder() (string, error) {
	if o.dataDir != "" {
		return o.dataDir, nil
	}
	if os.Geteuid() == 0 {
		return "/var/lib/unironic", nil
	}
	if shared := os.Getenv("XDG_DATA_HOME"); shared != "" {
		return filepath.Join(shared, "unironic"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder to keep data in: name a folder with --data-dir")
	}
	return filepath.Join(home, ".local", "share", "unironic"), nil
}

// storage is an open database, with the private server if it is ours.
type storage struct {
	*db.Store
	private *local.Server
}

func (o *storageOptions) open(ctx context.Context, log zerolog.Logger) (_ *storage, err error) {
	opened, config := &storage{}, db.Config{URL: o.databaseURL}
	defer func() {
		if err != nil {
			err = errors.Join(err, opened.close())
		}
	}()
	if o.secretKeyFile != "" {
		if config.Key, err = seal.ReadKey(o.secretKeyFile); err != nil {
			return nil, err
		}
	}
	if o.databaseURL == "" {
		folder, err := o.folder()
		if err != nil {
			return nil, err
		}
		if opened.private, err = local.Start(ctx, local.Config{Dir: folder, Log: log}); err != nil {
			return nil, err
		}
		if config.URL = opened.private.URL(); config.Key == nil {
			if config.Key, err = seal.EnsureKey(filepath.Join(folder, "secret.key")); err != nil {
				return nil, err
			}
		}
	}
	if opened.Store, err = db.Open(ctx, config); err != nil {
		return nil, err
	}
	if config.Key == nil {
		log.Warn().Msg("BMC passwords, tokens and config drives are stored unsealed; give a key with --secret-key-file")
	}
	return opened, nil
}

// lost is closed if the private server ends for good.
func (s *storage) lost() <-chan struct{} {
	if s.private == nil {
		return nil
	}
	return s.private.Done()
}

func (s *storage) close() error {
	if s.Store != nil {
		s.Close()
	}
	if s.private == nil {
		return nil
	}
	return s.private.Stop()
}

func migrateCommand() *cobra.Command {
	var options storageOptions
	var logging logOptions
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to date, as serve does when it starts",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.migrate(command.Context(), logging.logger()); err != nil {
				return err
			}
			fmt.Fprintln(command.OutOrStdout(), "The schema is up to date.")
			return nil
		},
	}
	options.register(command.Flags())
	logging.register(command.Flags())
	return command
}

func (o *storageOptions) migrate(ctx context.Context, log zerolog.Logger) error {
	if o.databaseURL != "" {
		return db.Migrate(ctx, o.databaseURL)
	}
	opened, err := o.open(ctx, log)
	if err != nil {
		return err
	}
	return opened.close()
}
