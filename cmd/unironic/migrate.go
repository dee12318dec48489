package main

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"unironic/db"
)

func migrateCommand() *cobra.Command {
	var options storageOptions
	var logging logOptions
	command := &cobra.Command{
		Use:     "migrate",
		Short:   "Bring the database's schema up to date, as serve does when it starts",
		Example: "  unironic migrate --database-url postgres://unironic@db.example.com/unironic --secret-key-file key",
		Args:    cobra.NoArgs,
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
