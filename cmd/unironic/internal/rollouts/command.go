// Package rollouts holds the rollout command. The server judges the nodes and the conductors do the work, so the command
// can be ended at any time. Package screen lays the answers out.
package rollouts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/screen"
	"unironic/conductor/rollout"
)

const (
	rolloutsPath = "/unironic/rollouts"
	// mostListed is the API's limit.
	mostListed      = 1000
	maxFailuresFlag = "max-failures"
)

// Command returns the rollout command.
func Command(version string) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollout",
		Short: "Run a runbook on many nodes, a few at a time",
		Long: "Run a runbook on many nodes, a few at a time. The conductors drive a rollout, so it outlasts this command.\n" +
			"ID is a rollout's UUID, or the beginning of it.",
		Example: "  unironic rollout start --select 'vendor=dell bios!=1.8.2' --runbook CUSTOM_BIOS --batch 10 --max-failures 2\n" +
			"  unironic rollout show --follow",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	shared := &options{server: apiflags.Flags{UserAgent: "unironic-rollout/" + version}}
	command.AddCommand(shared.startCommand(), shared.listCommand(), shared.showCommand(), shared.resumeCommand(),
		shared.controlCommand("pause", "Start no further node; those at work finish", nil),
		shared.controlCommand("cancel", "Skip the nodes that have not begun; those at work finish", nil))
	return command
}

// options are those of every subcommand.
type options struct {
	server apiflags.Flags
	json   bool
}

// session is one run of a subcommand.
type session struct {
	api    *client.Client
	out    *screen.Screen
	stderr io.Writer
}

// runs gives a subcommand the shared flags and its work.
func (o *options) runs(command *cobra.Command, work func(context.Context, session, []string) error) *cobra.Command {
	o.server.Add(command.Flags())
	command.Flags().BoolVar(&o.json, "json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		api, err := o.server.Connect(command.ErrOrStderr())
		if err != nil {
			return err
		}
		defer api.Close()
		out := screen.On(command.OutOrStdout())
		out.JSON = o.json
		return work(command.Context(), session{api, out, command.ErrOrStderr()}, args)
	}
	return command
}

func (o *options) listCommand() *cobra.Command {
	var limit int
	command := o.runs(&cobra.Command{
		Use: "list", Short: "List the rollouts, first those that have not ended", Example: "  unironic rollout list",
		Args: cobra.NoArgs,
	}, func(ctx context.Context, s session, _ []string) error {
		found, err := s.list(ctx, limit)
		if err != nil {
			return err
		}
		return s.out.Rollouts(found)
	})
	command.Flags().IntVar(&limit, "limit", 100, "list at most `N`")
	return command
}

func (o *options) resumeCommand() *cobra.Command {
	var maxFailures int
	var command *cobra.Command
	command = o.controlCommand("resume", "Go on; if the failures so far exceed the limit, it counts anew", func() any {
		if !command.Flags().Changed(maxFailuresFlag) {
			return nil
		}
		return map[string]int{"max_failures": maxFailures}
	})
	command.Flags().IntVar(&maxFailures, maxFailuresFlag, 0,
		"from now on, pause once more than `N` nodes have failed (default: the rollout's limit)")
	return command
}

// controlCommand sends a verb, with the body that a function gives unless that is nil.
func (o *options) controlCommand(verb, purpose string, body func() any) *cobra.Command {
	return o.runs(&cobra.Command{
		Use: verb + " ID", Short: purpose, Example: "  unironic rollout " + verb + " 3f2a9c1e",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return errors.New("give one rollout's UUID, or the beginning of it; unironic rollout list shows them")
			}
			return nil
		},
	}, func(ctx context.Context, s session, args []string) error {
		id, err := s.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		var content any
		if body != nil {
			content = body()
		}
		var changed rollout.Summary
		if err := s.api.Do(ctx, http.MethodPost, rolloutsPath+"/"+id+"/"+verb, content, &changed); err != nil {
			return err
		}
		return s.out.Rollout(changed)
	})
}

func (s session) list(ctx context.Context, limit int) ([]rollout.Summary, error) {
	var answer struct {
		Rollouts []rollout.Summary `json:"rollouts"`
	}
	err := s.api.Get(ctx, fmt.Sprint(rolloutsPath, "?limit=", limit), &answer)
	return answer.Rollouts, err
}

// resolve returns the UUID of the one rollout that begins with the text. No text at all means the first in the list.
func (s session) resolve(ctx context.Context, typed string) (string, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if id, err := uuid.Parse(typed); err == nil {
		return id.String(), nil
	}
	all, err := s.list(ctx, mostListed)
	var matches []string
	for _, one := range all {
		if strings.HasPrefix(one.UUID, typed) {
			matches = append(matches, one.UUID)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(all) == 0:
		return "", errors.New("there is no rollout")
	case len(matches) == 0:
		return "", fmt.Errorf("no rollout's UUID begins with %q; unironic rollout list shows them", typed)
	case len(matches) > 1 && typed != "":
		return "", fmt.Errorf("the UUIDs of %d rollouts begin with %q; give more of it", len(matches), typed)
	default:
		return matches[0], nil
	}
}

// mayPass reports whether a request failed for want of a working server, so that another try may succeed.
func mayPass(err error) bool {
	status := client.Status(err)
	return err != nil && (status == 0 || status >= http.StatusInternalServerError)
}
