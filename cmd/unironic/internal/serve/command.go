// Package serve holds the serve command, and wires the parts of a running service together.
//
// A process has up to three roles: api, conductor and boot. An endpoint is one HTTP address of ours, which this or
// another process listens on. Starting has three stages: Options.Check refuses bad flags, Open takes the ports and
// opens the database, and only Service.Run answers requests or touches a machine.
package serve

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

// Command returns the serve command.
func Command(version string) *cobra.Command {
	options := Options{Version: version}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the API, a conductor and the boot service",
		Example: "  unironic serve --data-dir ./data\n" +
			"  unironic serve --roles conductor --database-url postgres://unironic@db/unironic --secret-key-file key",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return options.Serve(command, nil)
		},
	}
	options.Register(command.Flags())
	return command
}

// Serve checks the flags, and runs the service until the command's context ends. For background, see Service.Run.
func (o *Options) Serve(command *cobra.Command, background func(context.Context) error) error {
	if err := o.Check(command.Flags()); err != nil {
		return err
	}
	service, err := Open(command.Context(), o)
	if err != nil {
		return err
	}
	return errors.Join(service.Run(command.Context(), background), service.Close())
}
