// Command unironic is a bare metal provisioning service with the API of OpenStack Ironic.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// version is set by the linker.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	command := rootCommand()
	if standIn := ironicImageCommand(filepath.Base(os.Args[0])); standIn != nil {
		command = standIn
	}
	if err := command.ExecuteContext(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
		fmt.Fprintln(os.Stderr, "unironic:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "unironic",
		Short: "Provision physical servers through the API of OpenStack Ironic",
		Long: "Provision physical servers through the API of OpenStack Ironic.\n\n" +
			"Each flag is also an environment variable: --boot-listen is UNIRONIC_BOOT_LISTEN.",
		Example: "  unironic demo\n" +
			"  unironic serve --data-dir ./data\n" +
			"  unironic explain worker-3",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return readEnvironment(command.Flags()) },
	}
	migrate, backup := migrateCommand(), backupCommand()
	migrate.Example = "  unironic migrate --database-url postgres://unironic@db.example.com/unironic --secret-key-file key"
	backup.Example = "  unironic backup --data-dir /var/lib/unironic backup.sql\n" +
		"  unironic backup --data-dir /var/lib/unironic - | gzip > backup.sql.gz"
	root.AddCommand(serveCommand(), demoCommand(), explainCommand(), importCommand(), simCommand(),
		migrate, backup, restoreCommand(), rekeyCommand(), versionCommand())
	addCompletion(root)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  unironic version",
		Args:    cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "unironic", buildVersion())
		},
	}
}

// readEnvironment fills the flags that the command line left out.
func readEnvironment(flags *pflag.FlagSet) error {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return readVariables(flags, names...)
}

func readVariables(flags *pflag.FlagSet, names ...string) error {
	var failures []error
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(variableOf(name))); value != "" && !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", variableOf(name), err))
			}
		}
	}
	return errors.Join(failures...)
}

func variableOf(flag string) string {
	return "UNIRONIC_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
