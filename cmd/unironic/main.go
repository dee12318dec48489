// Command unironic is a bare metal provisioning service with the API of OpenStack Ironic.
//
// This package only builds the command tree. Each command, and what the commands share, is a package under internal.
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
	"syscall"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/attach"
	"unironic/cmd/unironic/internal/backup"
	"unironic/cmd/unironic/internal/checker"
	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/demo"
	"unironic/cmd/unironic/internal/enroll"
	"unironic/cmd/unironic/internal/erasures"
	"unironic/cmd/unironic/internal/explainer"
	"unironic/cmd/unironic/internal/finder"
	"unironic/cmd/unironic/internal/importer"
	"unironic/cmd/unironic/internal/ironicimage"
	"unironic/cmd/unironic/internal/logging"
	"unironic/cmd/unironic/internal/migrate"
	"unironic/cmd/unironic/internal/rekey"
	"unironic/cmd/unironic/internal/rollouts"
	"unironic/cmd/unironic/internal/serve"
	"unironic/cmd/unironic/internal/simrack"
	"unironic/cmd/unironic/internal/verbs"
	"unironic/internal/redact"
)

// version is set by the linker.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	command := rootCommand()
	if standIn := ironicimage.Command(filepath.Base(os.Args[0]), buildVersion()); standIn != nil {
		command = standIn
	}
	ran, err := command.ExecuteContextC(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		if runsUntilStopped(ran) {
			return
		}
		// An interrupted restore or rekey must not look like a success to a script.
		err = fmt.Errorf("interrupted before the end: %w", err)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "unironic:", redact.Error(err, logging.OwnSecrets()...))
		os.Exit(1)
	}
}

// runsUntilStopped reports whether a signal is the normal way to end the command.
func runsUntilStopped(command *cobra.Command) bool {
	follows, _ := command.Flags().GetBool("follow") // false where there is no such flag
	return follows || slices.Contains([]string{
		"serve", "demo", "sim", "runironic", "runhttpd", "rundnsmasq", "runironic-exporter", "runlogwatch.sh",
		"runironic-networking",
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
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			return cliflag.ReadEnvironment(command.Flags())
		},
	}
	release := buildVersion()
	root.AddCommand(
		finder.Command(release),
		serve.Command(release), demo.Command(release), explainer.Command(release), importer.Command(release),
		simrack.Command(), migrate.Command(), backup.Command(), backup.RestoreCommand(), rekey.Command(),
		checker.Command(), attach.Command(release), verbs.Command(release), versionCommand(),
		enroll.Command(release),
		erasures.Command(release),
	)
	root.AddCommand(rollouts.Command(release))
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

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
