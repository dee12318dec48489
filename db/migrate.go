package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"unironic/db/connection"
	"unironic/migrations"
)

const migrationWait = 30 * time.Minute

// Migrate brings the schema of the database at url up to date.
func Migrate(ctx context.Context, url string) error {
	c, err := connection.Open(ctx, url)
	if err != nil {
		return err
	}
	return c.WithHandle(ctx, runMigrations)
}

func runMigrations(conn *sql.DB) error {
	files, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	target, err := migratepgx.WithInstance(conn, &migratepgx.Config{})
	if err != nil {
		return fmt.Errorf("prepare to migrate the database: %w", err)
	}
	migrator, err := migrate.NewWithInstance("embedded", files, "postgres", &atomicTarget{Driver: target})
	if err != nil {
		return fmt.Errorf("prepare to migrate the database: %w", err)
	}
	defer func() { _, _ = migrator.Close() }()
	// Another process may be part-way through a long migration.
	migrator.LockTimeout = migrationWait

	if version, _, err := target.Version(); err == nil && version > int(newestMigration(files)) {
		return fmt.Errorf("the database has schema version %d and this unironic knows only up to %d: "+
			"run a newer release",
			version, newestMigration(files))
	}
	if err := migrator.Up(); err != nil && !errors.Is(err, migrate.ErrNoChange) {
		if failed, ok := errors.AsType[database.Error](err); ok {
			err = failed.OrigErr // its own text repeats the whole file
		}
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// schemaVersion is the version of this release's schema.
func schemaVersion() (int, error) {
	files, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return 0, fmt.Errorf("read the migrations: %w", err)
	}
	return int(newestMigration(files)), nil
}

func newestMigration(files source.Driver) uint {
	version, _ := files.First()
	for {
		next, err := files.Next(version)
		if errors.Is(err, fs.ErrNotExist) {
			return version
		}
		version = next
	}
}

// atomicTarget commits each migration together with its version number. golang-migrate would mark
// the version dirty first, and a crash at that point would then need a person to clear the mark.
type atomicTarget struct {
	database.Driver
	running int
}

func (t *atomicTarget) SetVersion(version int, _ bool) error {
	t.running = version
	return nil
}

func (t *atomicTarget) Run(migration io.Reader) error {
	// PostgreSQL runs the statements of one query as one transaction.
	stamp := fmt.Sprintf("\n;DELETE FROM %[1]s; INSERT INTO %[1]s (version, dirty) VALUES (%d, false);",
		migratepgx.DefaultMigrationsTable, t.running)
	return t.Driver.Run(io.MultiReader(migration, strings.NewReader(stamp)))
}
