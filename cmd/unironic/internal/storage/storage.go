// Package storage opens the database that the flags name, for every command that needs one.
//
// Without --database-url that is the private database: a PostgreSQL server that this process runs in the data folder.
// Only the private database makes a secret key by itself.
package storage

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
	"unironic/db/model"
	"unironic/db/seal"
	"unironic/pxe/cache"
)

// Options are the flags that name the database and its key.
type Options struct {
	DataDir, DatabaseURL, SecretKeyFile string
}

func (o *Options) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.DataDir, "data-dir", "",
		"`DIR` for the private database and downloads (default: /var/lib/unironic for root, "+
			"else ~/.local/share/unironic)")
	flags.StringVar(&o.DatabaseURL, "database-url", "", "`URL` of PostgreSQL (default: run a private one)")
	flags.StringVar(&o.SecretKeyFile, "secret-key-file", "",
		"`FILE` whose key encrypts stored secrets (default: the private database makes its own)")
}

// Folder returns the data folder.
func (o *Options) Folder() (string, error) {
	if o.DataDir != "" {
		return o.DataDir, nil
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

// CacheIn returns the download cache's place in a data folder.
func CacheIn(folder string) string { return filepath.Join(folder, "cache") }

// Database is an open store, together with the private server if this process runs one.
type Database struct {
	*db.Store
	private *local.Server
	log     zerolog.Logger
}

// OwnKeyFile returns the key file that the private database makes for itself, or "" if the flags name a key or an
// external database.
func (o *Options) OwnKeyFile() string {
	folder, err := o.Folder()
	if err != nil || o.DatabaseURL != "" || o.SecretKeyFile != "" {
		return ""
	}
	return filepath.Join(folder, "secret.key")
}

// start returns the database's URL. If the database is private, it runs until opened is closed.
func (o *Options) start(ctx context.Context, opened *Database, log zerolog.Logger) (string, error) {
	if o.DatabaseURL != "" {
		return o.DatabaseURL, nil
	}
	folder, err := o.Folder()
	if err != nil {
		return "", err
	}
	// PostgreSQL does not start on a disk that the cache has filled.
	if err := cache.YieldSpace(CacheIn(folder), log); err != nil {
		log.Warn().Err(err).Msg("could not make room for the private database")
	}
	if opened.private, err = local.Start(ctx, local.Config{Dir: folder, Log: log}); err != nil {
		return "", err
	}
	return opened.private.URL(), nil
}

// WithDatabase calls do with the database's URL. Unlike Open, it migrates nothing and needs no key.
func (o *Options) WithDatabase(ctx context.Context, log zerolog.Logger, do func(url string) error) error {
	var opened Database
	url, err := o.start(ctx, &opened, log)
	if err != nil {
		return err
	}
	return errors.Join(do(url), opened.Close())
}

// RequireExisting keeps a mistyped folder from becoming a new, empty database.
func (o *Options) RequireExisting() error {
	if o.DatabaseURL != "" {
		return nil
	}
	folder, err := o.Folder()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(folder, "postgres", "data")); err != nil {
		return fmt.Errorf("found no private database: %w; name the database with --data-dir or --database-url", err)
	}
	return nil
}

// Open migrates the database and checks the key. If the database was just restored, it fails the plans in it.
func (o *Options) Open(ctx context.Context, log zerolog.Logger) (_ *Database, err error) {
	opened, config := &Database{log: log}, db.Config{}
	defer func() {
		if err != nil {
			err = errors.Join(err, opened.Close())
		}
	}()
	if o.SecretKeyFile != "" {
		if config.Key, err = seal.ReadKey(o.SecretKeyFile); err != nil {
			return nil, err
		}
	}
	if config.URL, err = o.start(ctx, opened, log); err != nil {
		return nil, err
	}
	if file := o.OwnKeyFile(); file != "" {
		if config.Key, err = seal.EnsureKey(file); err != nil {
			return nil, err
		}
	}
	if opened.Store, err = db.Open(ctx, config); err != nil {
		return nil, err
	}
	failed, err := opened.SettleRestore(ctx, transition.AfterRollback)
	if err != nil {
		return nil, fmt.Errorf("give up the work of a restored database: %w", err)
	} else if failed > 0 {
		log.Warn().Int("nodes",
			failed).Msg("the database was restored; work under way has stopped, and its nodes are in maintenance")
	}
	if config.Key == nil {
		log.Warn().Msg("BMC passwords, tokens and config drives are stored unencrypted; give a key with --secret-key-file")
	}
	return opened, nil
}

// GuardAgainstRollback is for a process that works on the database. It keeps its journal in the data folder.
func (o *Options) GuardAgainstRollback(ctx context.Context, opened *Database, log zerolog.Logger) error {
	config := db.RollbackConfig{Settle: transition.AfterRollback, Log: log}
	if folder, err := o.Folder(); err == nil {
		config.Folder = filepath.Join(folder, "journal")
	}
	return opened.GuardAgainstRollback(ctx, config)
}

// Watch returns an error if the private server stops for good, or if the key no longer matches the database.
// It logs when the database stops being usable, and why. Its checks are also how rekey knows that this process runs.
func (d *Database) Watch(ctx context.Context) error {
	var lost <-chan struct{}
	if d.private != nil {
		lost = d.private.Done()
	}
	var logged string
	var warned bool
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-lost:
			return errors.New("the private database has stopped")
		case <-time.After(db.CheckInterval):
		}
		err := d.Check(ctx)
		if errors.Is(err, seal.ErrWrongKey) {
			return err
		}
		if !warned && d.HasNewerSchema() {
			d.log.Warn().Msg("the database's schema is newer than this release; this process works on, " +
				"but will not start again, so replace it with the newer release")
			warned = true
		}
		if refusal, ok := errors.AsType[*model.Refusal](err); ok && refusal.Text != logged {
			d.log.Error().Err(err).Msg("not ready")
			logged = refusal.Text
		} else if err == nil && logged != "" {
			d.log.Info().Msg("the database is usable again")
			logged = ""
		}
	}
}

// Close closes the store and stops the private server.
func (d *Database) Close() error {
	if d.Store != nil {
		d.Store.Close()
	}
	if d.private == nil {
		return nil
	}
	return d.private.Stop()
}
