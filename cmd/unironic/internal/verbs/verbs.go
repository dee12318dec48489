// Package verbs holds the node command: the requests among explain's ways out that python-ironicclient 5.0.1, which
// Debian 12 has, cannot make.
package verbs

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
)

// provisionRequest is the body of a provision verb.
type provisionRequest struct {
	Target  string          `json:"target"`
	Steps   json.RawMessage `json:"service_steps,omitempty"`
	Runbook string          `json:"runbook,omitempty"`
}

// Command returns the node command.
func Command(version string) *cobra.Command {
	server := &apiflags.Flags{UserAgent: "unironic-node/" + version}
	command := &cobra.Command{
		Use:   "node",
		Short: "Unhold, service or retry a node, which older baremetal clients cannot",
		Long: "Unhold, service or retry a node, which older baremetal clients cannot.\n\n" +
			"It logs in as explain does, and returns once the request is accepted.",
		Example: "  unironic node unhold worker-3\n  unironic node retry worker-3",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, verb := range []*cobra.Command{unhold(server), service(server), retry(server)} {
		verb.Args, verb.ValidArgsFunction = cobra.ExactArgs(1), server.CompleteNode
		server.Add(verb.Flags())
		command.AddCommand(verb)
	}
	return command
}

func unhold(server *apiflags.Flags) *cobra.Command {
	return &cobra.Command{
		Use: "unhold NODE", Short: "Let work go on that waits at a hold step", Example: "  unironic node unhold worker-3",
		RunE: func(command *cobra.Command, args []string) error {
			return send(command, server, args[0], &provisionRequest{Target: "unhold"})
		},
	}
}

func service(server *apiflags.Flags) *cobra.Command {
	var steps, runbook string
	command := &cobra.Command{
		Use: "service NODE", Short: "Run service steps or a runbook on a deployed node",
		Example: "  unironic node service worker-3 --runbook CUSTOM_BIOS\n" +
			`  unironic node service worker-3 --service-steps "$(cat steps.json)"`,
		RunE: func(command *cobra.Command, args []string) error {
			if runbook == "" && !json.Valid([]byte(steps)) {
				return errors.New(`give --runbook, or --service-steps as JSON: [{"interface": "bios", "step": "factory_reset"}]`)
			}
			return send(command, server, args[0], &provisionRequest{"service", json.RawMessage(steps), runbook})
		},
	}
	command.Flags().StringVar(&steps, "service-steps", "", "the steps, as a `JSON` list")
	command.Flags().StringVar(&runbook, "runbook", "", "the runbook's `NAME` or UUID")
	command.MarkFlagsMutuallyExclusive("service-steps", "runbook")
	return command
}

func retry(server *apiflags.Flags) *cobra.Command {
	return &cobra.Command{
		Use: "retry NODE", Short: "Repeat a failed servicing or manual cleaning, with the same steps",
		Example: "  baremetal node maintenance unset worker-3\n  unironic node retry worker-3",
		RunE:    func(command *cobra.Command, args []string) error { return send(command, server, args[0], nil) },
	}
}

// send asks for a provision verb, or for a retry if there is none.
func send(command *cobra.Command, server *apiflags.Flags, node string, verb *provisionRequest) error {
	if node = url.PathEscape(strings.TrimSpace(node)); node == "" {
		return errors.New("give a node's name or UUID")
	}
	api, err := server.Connect(command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer api.Close()
	if verb == nil {
		err = api.Do(command.Context(), http.MethodPost, "/unironic/nodes/"+node+"/retry", nil, nil)
	} else {
		err = api.Do(command.Context(), http.MethodPut, "/v1/nodes/"+node+"/states/provision", verb, nil)
	}
	if err == nil {
		fmt.Fprintln(command.OutOrStdout(), "Accepted. To watch it: unironic explain --follow", node)
	}
	return err
}
