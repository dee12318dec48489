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
	"slices"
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
	ran, err := command.ExecuteContextC(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		if runsUntilStopped(ran) {
			return
		}
		// A script must not go on as if a restore or a change of key had been made.
		err = fmt.Errorf("interrupted before the end: %w", err)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "unironic:", err)
		os.Exit(1)
	}
}

// runsUntilStopped reports whether a signal is the usual end of a command.
func runsUntilStopped(command *cobra.Command) bool {
	follows, _ := command.Flags().GetBool("follow") // false where there is no such flag
	return follows || slices.Contains([]string{
		"serve", "demo", "sim", "runironic", "runhttpd", "rundnsmasq", "runironic-exporter", "runlogwatch.sh", "runironic-networking",
	}, command.Name())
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
	root.AddCommand(serveCommand(), demoCommand(), explainCommand(), importCommand(), simCommand(),
		migrateCommand(), backupCommand(), restoreCommand(), rekeyCommand(), versionCommand())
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
