// Package migrate holds the migrate command, which updates the schema without serving anything.
package migrate

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/storage"
	"unironic/db"
)

// Command returns the migrate command.
func Command() *cobra.Command {
	var options storage.Options
	var logs logging.Options
	command := &cobra.Command{
		Use:     "migrate",
		Short:   "Bring the database's schema up to date, as serve does when it starts",
		Example: "  unironic migrate --database-url postgres://unironic@db.example.com/unironic --secret-key-file key",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := migrate(command.Context(), &options, logs.Logger()); err != nil {
				return err
			}
			fmt.Fprintln(command.OutOrStdout(), "The schema is up to date.")
			return nil
		},
	}
	options.Register(command.Flags())
	logs.Register(command.Flags())
	return command
}

func migrate(ctx context.Context, o *storage.Options, log zerolog.Logger) error {
	if o.DatabaseURL != "" {
		return db.Migrate(ctx, o.DatabaseURL)
	}
	opened, err := o.Open(ctx, log)
	if err != nil {
		return err
	}
	return opened.Close()
}
