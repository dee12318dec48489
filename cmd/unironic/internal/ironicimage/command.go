package ironicimage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/serve"
	"unironic/db"
)

// Command returns the stand-in for the program of that name in ironic-image, or nil if there is none.
func Command(name, version string) *cobra.Command {
	type container = *Container
	options := serve.Options{Version: version}
	command := &cobra.Command{
		Use: name, Short: "Stand in for the command of metal3's ironic-image", Args: cobra.NoArgs, SilenceUsage: true,
		SilenceErrors: true,
	}
	var run func(container, context.Context) error
	switch name {
	case "runironic":
		run = func(c container, _ context.Context) error { return runIronic(c, command, &options) }
	case "runhttpd":
		run = container.RunHTTPD
	case "rundnsmasq":
		run = container.RunDnsmasq
	case "runironic-exporter":
		run = container.RunExporter
	case "runlogwatch.sh":
		run = func(c container, ctx context.Context) error {
			return c.Idle(ctx, "unironic writes no ramdisk logs to /shared")
		}
	case "runironic-networking":
		run = func(c container, ctx context.Context) error { return c.Idle(ctx, "unironic configures no switches") }
	case "ironic-readiness":
		run = func(c container, ctx context.Context) error { return c.Probe(ctx, "/unironic/ready") }
	case "ironic-liveness":
		run = func(c container, ctx context.Context) error { return c.Probe(ctx, "/unironic/live") }
	case "rundatabase-upgrade", "runonline-data-migrations":
		run = func(_ container, ctx context.Context) error {
			if options.Storage.DatabaseURL == "" {
				fmt.Fprintln(command.OutOrStdout(),
					"There is no UNIRONIC_DATABASE_URL; the private database is migrated when it starts.")
				return nil
			}
			return db.Migrate(ctx, options.Storage.DatabaseURL)
		}
	default:
		return nil
	}
	options.Register(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		if err := AdoptOptions(); err != nil {
			return err
		}
		// The other variables are read later, since some are merged with ironic-image's settings.
		if err := cliflag.ReadVariables(command.Flags(), "log-level", "log-format", "database-url"); err != nil {
			return err
		}
		return run(New(os.Environ(), options.Logging.Logger()), command.Context())
	}
	return command
}

func runIronic(container *Container, command *cobra.Command, options *serve.Options) error {
	service, err := container.Service(command.Context())
	if err != nil {
		return err
	}
	flags := command.Flags()
	for name, value := range service.Flags {
		// Our own variable wins, except for these flags, into which Container.Service has already merged it.
		overridden := strings.TrimSpace(os.Getenv(cliflag.Variable(name))) != "" &&
			!slices.Contains([]string{"file-root", "kernel-params", "default-interface"}, name)
		if value != "" && !overridden && !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return fmt.Errorf("from ironic-image's variables: %w", err)
			}
		}
	}
	if err := cliflag.ReadEnvironment(flags); err != nil {
		return err
	}
	if service.BMCAuthorities != "" {
		// Go reads this at the first check of a certificate.
		folders := service.BMCAuthorities + ":" + cmp.Or(os.Getenv("SSL_CERT_DIR"), "/etc/ssl/certs")
		if err := os.Setenv("SSL_CERT_DIR", folders); err != nil {
			return err
		}
	}
	if err := os.Setenv("NO_PROXY", service.NoProxy); err != nil {
		return err
	}
	options.ExporterSocket = container.path(exporterSocket)
	return options.Serve(command, service.Follow)
}
