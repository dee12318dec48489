package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md from the flags")

const (
	configurationFile    = "../../docs/configuration.md"
	configurationCommand = "go test ./cmd/unironic -run TestConfigurationPage -update"
	configurationStart   = "# Configuration\n\n<!-- Written from the flags by: " + configurationCommand + " -->\n\n" +
		"Each flag is also an environment variable: `--boot-listen` is `UNIRONIC_BOOT_LISTEN`.\n" +
		"The command line wins, and an empty variable counts as not set. There is no configuration file.\n\n" +
		"Durations are written `90s`, `15m` or `2h`, and sizes `500MiB` or `20GiB`. A list is separated by commas.\n" +
		"A flag with no value is a switch: `--automated-clean=false` turns one off.\n\n" +
		"A flag \"for nodes that do not say\" or \"that name none\"\n" +
		"is a default, which the node's own setting overrides.\n\n" +
		"[Kubernetes](kubernetes.md#in-place-of-ironic-image) has the variables of metal3's ironic-image.\n"
)

func TestConfigurationPageMatchesTheFlags(t *testing.T) {
	page := configurationPage(rootCommand())
	if *update {
		require.NoError(t, os.WriteFile(configurationFile, []byte(page), 0o644))
	}
	stored, err := os.ReadFile(configurationFile)
	require.NoError(t, err)
	assert.Equal(t, page, string(stored), "run: %s", configurationCommand)
}

func configurationPage(root *cobra.Command) string {
	serve, _, _ := root.Find([]string{"serve"})
	served := flagRows(serve)
	page := configurationStart + commandSection(serve, nil)
	for commands := slices.Clone(root.Commands()); len(commands) > 0; commands = commands[1:] {
		if command := commands[0]; command != serve && !command.Hidden {
			page += commandSection(command, served)
			commands = append(commands, command.Commands()...)
		}
	}
	return page
}

// commandSection describes a command. Flags that it shares with serve are only listed by name.
func commandSection(command *cobra.Command, served []flagRow) string {
	section := fmt.Sprintf("\n## %s\n\n%s.\n", strings.TrimSuffix(command.UseLine(), " [flags]"), command.Short)
	var shared []string
	var table string
	for _, row := range flagRows(command) {
		if slices.Contains(served, row) {
			shared = append(shared, "`--"+row.name+"`")
		} else {
			table += row.text
		}
	}
	if len(shared) > 0 && len(shared) == len(served) {
		section += "It takes every flag of `serve`.\n"
	} else if len(shared) > 0 {
		section += "As for `serve`: " + strings.Join(shared, ", ") + ".\n"
	}
	if table != "" {
		section += "\n| Flag | Default | Meaning |\n| --- | --- | --- |\n" + table
	}
	return section
}

type flagRow struct{ name, text string }

func flagRows(command *cobra.Command) (rows []flagRow) {
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		usage, otherwise, described := strings.Cut(usage, " (default: ")
		given := strings.Trim(flag.DefValue, "[]")
		switch {
		case described:
			otherwise = strings.Replace(otherwise, ")", "", 1)
		case flag.Name == "conductor-name":
			otherwise = "the host's name"
		case given != "" && given != "false":
			otherwise = "`" + given + "`"
		}
		form := strings.TrimSpace("--" + flag.Name + " " + value)
		rows = append(rows,
			flagRow{flag.Name, fmt.Sprintf("| `%s` | %s | %s |\n", escape(form), escape(otherwise), escape(usage))})
	})
	return rows
}
