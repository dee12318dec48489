package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCommandHasExamplesWhoseFlagsExist(t *testing.T) {
	root := rootCommand()
	for _, command := range append(root.Commands(), root) {
		assert.Contains(t, command.Example, command.CommandPath())
		for line := range strings.Lines(strings.ReplaceAll(command.Example, "\\\n", " ")) {
			_, call, found := strings.Cut(line, "unironic ")
			words := strings.Fields(call)
			endsCommand := func(word string) bool { return word == "|" || word == ">" || word == "#" }
			if end := slices.IndexFunc(words, endsCommand); end >= 0 {
				words = words[:end]
			}
			if found {
				named, args, err := rootCommand().Find(words)
				require.NoError(t, err, line)
				assert.NoError(t, named.ParseFlags(args), line)
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"__complete expl":               "explain\t",
		"__complete serve --log-level ": "info\ndebug\nwarn\nerror\n:4\n",
		"__complete serve --data-dir ":  ":16\n",
		"__complete serve --tls-cert ":  ":0\n",
		"__complete serve --listen ":    ":4\n",
	} {
		var out, notes strings.Builder
		root := rootCommand()
		root.SetArgs(strings.Split(typed, " "))
		root.SetOut(&out)
		root.SetErr(&notes)
		require.NoError(t, root.Execute())
		assert.True(t, strings.HasPrefix(out.String(), want), "%s gave %.80q", typed, out.String())
	}
}
