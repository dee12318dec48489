package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/local"
	"unironic/db/seal"
)

const keyCheckInterval = 5 * time.Second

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

// ownKeyFile is where the private database keeps a key of its own, or "" if it does not.
func (o *storageOptions) ownKeyFile() string {
	folder, err := o.folder()
	if err != nil || o.databaseURL != "" || o.secretKeyFile != "" {
		return ""
	}
	return filepath.Join(folder, "secret.key")
}

// start returns the database's URL. If the database is private, it runs until opened is closed.
func (o *storageOptions) start(ctx context.Context, opened *storage, log zerolog.Logger) (string, error) {
	if o.databaseURL != "" {
		return o.databaseURL, nil
	}
	folder, err := o.folder()
	if err != nil {
		return "", err
	}
	if opened.private, err = local.Start(ctx, local.Config{Dir: folder, Log: log}); err != nil {
		return "", err
	}
	return opened.private.URL(), nil
}

// withDatabase is for work that must not open the database as serve does.
func (o *storageOptions) withDatabase(ctx context.Context, log zerolog.Logger, do func(url string) error) error {
	var opened storage
	url, err := o.start(ctx, &opened, log)
	if err != nil {
		return err
	}
	return errors.Join(do(url), opened.close())
}

// requireExisting keeps a mistyped folder from becoming a new, empty database.
func (o *storageOptions) requireExisting() error {
	if o.databaseURL != "" {
		return nil
	}
	folder, err := o.folder()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(folder, "postgres", "data")); err != nil {
		return fmt.Errorf("found no private database: %w; name the database with --data-dir or --database-url", err)
	}
	return nil
}

func (o *storageOptions) open(ctx context.Context, log zerolog.Logger) (_ *storage, err error) {
	opened, config := &storage{}, db.Config{}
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
	if config.URL, err = o.start(ctx, opened, log); err != nil {
		return nil, err
	}
	if file := o.ownKeyFile(); file != "" {
		if config.Key, err = seal.EnsureKey(file); err != nil {
			return nil, err
		}
	}
	if opened.Store, err = db.Open(ctx, config); err != nil {
		return nil, err
	}
	failed, err := opened.SettleRestore(ctx, transition.AfterRestore)
	if err != nil {
		return nil, fmt.Errorf("give up the work of a restored database: %w", err)
	} else if failed > 0 {
		log.Warn().Int("nodes", failed).Msg("the database was restored; work that was under way fails without touching the machines")
	}
	if config.Key == nil {
		log.Warn().Msg("BMC passwords, tokens and config drives are stored unsealed; give a key with --secret-key-file")
	}
	return opened, nil
}

// watch fails if the private server ends for good, or the key no longer suits the database. Asking
// also keeps a connection open, by which rekey knows that this process runs.
func (s *storage) watch(ctx context.Context) error {
	var lost <-chan struct{}
	if s.private != nil {
		lost = s.private.Done()
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-lost:
			return errors.New("the private database has stopped")
		case <-time.After(keyCheckInterval):
			if err := s.VerifyKey(ctx); errors.Is(err, seal.ErrWrongKey) {
				return err
			}
		}
	}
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
