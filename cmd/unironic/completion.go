package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/serve"
)

// addCompletion tells the shell what each flag takes, since it would otherwise offer file names for all of them. That
// is read from the placeholder in the flag's help, such as FILE or DIR.
func addCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		if command.ValidArgsFunction == nil && !strings.Contains(command.Use, " ") {
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			// This fails only for a flag that already has a completion.
			_ = command.RegisterFlagCompletionFunc(flag.Name, completionOf(flag))
		})
	}
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			command.Example = "  source <(unironic completion bash)\n" +
				"  unironic completion fish > ~/.config/fish/completions/unironic.fish"
		}
	}
}

func completionOf(flag *pflag.Flag) cobra.CompletionFunc {
	takes, _ := pflag.UnquoteUsage(flag)
	switch words, isChoice := flag.Value.(cliflag.Choice); {
	case isChoice:
		return cobra.FixedCompletions(words.Allowed(), cobra.ShellCompDirectiveNoFileComp)
	case flag.Name == "roles":
		return cobra.FixedCompletions(serve.Roles, cobra.ShellCompDirectiveNoFileComp)
	case strings.Contains(takes, "DIR"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case strings.Contains(takes, "FILE"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	default:
		return cobra.NoFileCompletions
	}
}
