package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/apiclient"
	"unironic/cmd/unironic/screen"
	"unironic/conductor/explain"
)

const (
	// localAPI is where serve and demo listen unless told otherwise.
	localAPI = "http://127.0.0.1:6385"

	followNodeEvery  = time.Second
	followFleetEvery = 5 * time.Second
	completionTime   = 3 * time.Second
)

type explainOptions struct {
	url          string
	json, follow bool
	agentLog     string
}

func explainCommand() *cobra.Command {
	var options explainOptions
	command := &cobra.Command{
		Use:   "explain [NODE]",
		Short: "Say why a node is where it is, and how to get it out",
		Long: "Say why a node is where it is, and how to get it out. NODE is a name or a UUID, of a deleted node too.\n" +
			"Without one, list what needs attention, by cause.\n\n" +
			"It changes nothing. It logs in with OS_USERNAME and OS_PASSWORD, and trusts OS_CACERT.",
		Example: "  unironic explain --url http://127.0.0.1:6385\n" +
			"  unironic explain --follow worker-3\n" +
			"  unironic explain --json worker-3 | jq .ways_out\n" +
			"  unironic explain --agent-log logs.tar.gz worker-3",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: options.completeNode,
		RunE: func(command *cobra.Command, args []string) error {
			node := strings.TrimSpace(strings.Join(args, ""))
			if node == "" && (len(args) > 0 || options.agentLog != "") {
				return errors.New("give a node's name or UUID")
			}
			client, err := options.connect()
			if err != nil {
				return err
			}
			defer client.Close()
			if options.agentLog != "" {
				return saveAgentLog(command.Context(), client, node, options.agentLog, command.OutOrStdout())
			}
			return options.show(command.Context(), client, node, screen.On(command.OutOrStdout()), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.url, "url", "", "the API's `URL` (default: OS_ENDPOINT, or "+localAPI+")")
	flags.BoolVar(&options.json, "json", false, "print JSON, with the timeline and the history too")
	flags.BoolVarP(&options.follow, "follow", "f", false, "show each change until interrupted")
	flags.StringVar(&options.agentLog, "agent-log", "", "save the agent's logs of the last failed run as this `FILE` (tar.gz)")
	command.MarkFlagsMutuallyExclusive("agent-log", "json")
	command.MarkFlagsMutuallyExclusive("agent-log", "follow")
	return command
}

func (o *explainOptions) connect() (*apiclient.Client, error) {
	config, err := apiclient.FromEnvironment(o.url)
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		config.URL = localAPI
	}
	config.UserAgent = "unironic-explain/" + buildVersion()
	return apiclient.New(config)
}

func (o *explainOptions) show(ctx context.Context, client *apiclient.Client, node string, out *screen.Screen, complaints io.Writer) error {
	pause := followNodeEvery
	if node == "" {
		pause = followFleetEvery
	}
	out.JSON, out.Follows = o.json, o.follow
	var complaint string
	for first := true; ; first = false {
		err := showOnce(ctx, client, node, out)
		status := apiclient.Status(err)
		switch {
		case err == nil:
			complaint = ""
		case first, ctx.Err() != nil, errors.Is(err, screen.ErrOutput), status != 0 && status < http.StatusInternalServerError:
			return err
		case err.Error() != complaint: // the server may be restarting
			complaint = err.Error()
			fmt.Fprintf(complaints, "unironic: %s; trying on\n", complaint)
		}
		if !o.follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func showOnce(ctx context.Context, client *apiclient.Client, node string, out *screen.Screen) error {
	if node != "" {
		explanation, err := fetchExplanation(ctx, client, node)
		if err != nil {
			return err
		}
		return out.Explanation(explanation)
	}
	var attention explain.Attention
	if err := client.Get(ctx, "/unironic/attention", &attention); apiclient.Status(err) == http.StatusNotFound {
		return fmt.Errorf("%w Is it unironic's API?", err)
	} else if err != nil {
		return err
	}
	return out.Attention(attention)
}

func fetchExplanation(ctx context.Context, client *apiclient.Client, node string) (explanation explain.Explanation, err error) {
	if err = client.Get(ctx, "/unironic/nodes/"+url.PathEscape(node), &explanation); err == nil && explanation.UUID == "" {
		err = fmt.Errorf("%s gave no explanation; is it unironic's API?", client.URL())
	}
	return explanation, err
}

func saveAgentLog(ctx context.Context, client *apiclient.Client, node, path string, out io.Writer) error {
	explanation, err := fetchExplanation(ctx, client, node)
	if err != nil {
		return err
	}
	if len(explanation.AgentLogs) == 0 {
		return fmt.Errorf("no agent's logs are kept of node %s: there are some only if a run failed while its agent still answered", node)
	}
	newest := explanation.AgentLogs[len(explanation.AgentLogs)-1]
	response, err := client.Open(ctx, fmt.Sprintf("/unironic/nodes/%s/agent-logs/%d", url.PathEscape(node), newest.ID), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	write := func(file io.Writer) error {
		_, err := io.Copy(file, response.Body)
		return err
	}
	if path == "-" {
		return write(out)
	}
	if err := replaceFile(path, write); err != nil {
		return err
	}
	fmt.Fprintf(out, "Saved %s. It may hold secrets.\n", path)
	return nil
}

func (o *explainOptions) completeNode(command *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	// Completion runs no PersistentPreRunE.
	if o.url == "" {
		o.url = os.Getenv(variableOf("url"))
	}
	client, err := o.connect()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(command.Context(), completionTime)
	defer cancel()
	var fleet explain.Fleet
	_ = client.Get(ctx, "/unironic/nodes", &fleet) // a shell has nowhere to show why
	for _, node := range fleet.Nodes {
		if word := explain.WordFor(node.NodeName); strings.HasPrefix(word, typed) {
			names = append(names, screen.Printable(word)+"\t"+screen.Printable(string(node.State)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
