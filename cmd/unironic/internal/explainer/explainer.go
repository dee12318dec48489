// Package explainer holds the explain command. It only reads: the server works out the explanation, and package
// screen lays it out.
package explainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/cmd/unironic/internal/atomicfile"
	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/screen"
	"unironic/conductor/explain"
)

const (
	followNodeEvery  = time.Second
	followFleetEvery = 5 * time.Second
)

type options struct {
	server              apiflags.Flags
	json, follow        bool
	agentLog, recording string
}

// Command returns the explain command.
func Command(version string) *cobra.Command {
	o := options{server: apiflags.Flags{UserAgent: "unironic-explain/" + version}}
	command := &cobra.Command{
		Use:   "explain [NODE]",
		Short: "Say why a node is where it is, and how to get it out",
		Long: "Say why a node is where it is, and how to get it out. NODE is a name or a UUID, " +
			"of a deleted node too.\n" +
			"Without one, list what needs attention, by cause.\n\n" +
			"It changes nothing. It logs in with OS_USERNAME and OS_PASSWORD, and trusts OS_CACERT;\n" +
			"or it takes all that from a cloud in clouds.yaml.",
		Example: "  unironic explain --url http://127.0.0.1:6385\n" +
			"  unironic explain --follow worker-3\n" +
			"  unironic explain --json worker-3 | jq .ways_out\n" +
			"  unironic explain --agent-log logs.tar.gz worker-3",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: o.server.CompleteNode,
		RunE: func(command *cobra.Command, args []string) error {
			node := strings.TrimSpace(strings.Join(args, ""))
			if node == "" && (len(args) > 0 || o.agentLog != "" || o.recording != "") {
				return errors.New("give a node's name or UUID")
			}
			api, err := o.server.Connect(command.ErrOrStderr())
			if err != nil {
				return err
			}
			defer api.Close()
			if o.agentLog != "" {
				return saveAgentLog(command.Context(), api, node, o.agentLog, command.OutOrStdout())
			}
			if o.recording != "" {
				return saveRecording(command.Context(), api, node, o.recording, command.OutOrStdout())
			}
			return o.show(command.Context(), api, node, screen.On(command.OutOrStdout()), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	o.server.Add(flags)
	flags.BoolVar(&o.json, "json", false, "print JSON, with the timeline and the history too")
	flags.BoolVarP(&o.follow, "follow", "f", false, "show each change until interrupted")
	flags.StringVar(&o.agentLog, "agent-log", "",
		"save the agent's logs of the last failed run as this `FILE` (tar.gz)")
	flags.StringVar(&o.recording, "recording", "",
		"save the newest recording of the serial console as this `FILE` (text; - for standard output)")
	command.MarkFlagsMutuallyExclusive("agent-log", "recording", "json")
	command.MarkFlagsMutuallyExclusive("agent-log", "recording", "follow")
	return command
}

func (o *options) show(
	ctx context.Context, api *client.Client, node string, out *screen.Screen, stderr io.Writer,
) error {
	pause := followNodeEvery
	if node == "" {
		pause = followFleetEvery
	}
	out.JSON, out.Follows = o.json, o.follow
	var lastError string
	for first := true; ; first = false {
		err := showOnce(ctx, api, node, out)
		status := client.Status(err)
		refused := status != 0 && status < http.StatusInternalServerError
		switch {
		case err == nil:
			lastError = ""
		case first, ctx.Err() != nil, errors.Is(err, screen.ErrOutput), refused:
			return err
		case err.Error() != lastError: // the server may be restarting
			lastError = err.Error()
			fmt.Fprintf(stderr, "unironic: %s; trying on\n", lastError)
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

func showOnce(ctx context.Context, api *client.Client, node string, out *screen.Screen) error {
	if node != "" {
		explanation, err := fetchExplanation(ctx, api, node)
		if err != nil {
			return err
		}
		return out.Explanation(explanation)
	}
	var attention explain.Attention
	if err := api.Get(ctx, "/unironic/attention", &attention); client.Status(err) == http.StatusNotFound {
		return fmt.Errorf("%w Is it unironic's API?", err)
	} else if err != nil {
		return err
	}
	return out.Attention(attention)
}

func fetchExplanation(
	ctx context.Context, api *client.Client, node string,
) (explanation explain.Explanation, err error) {
	if err = api.Get(ctx, "/unironic/nodes/"+url.PathEscape(node), &explanation); err == nil && explanation.UUID == "" {
		err = fmt.Errorf("%s gave no explanation; is it unironic's API?", api.URL())
	}
	return explanation, err
}

func saveAgentLog(ctx context.Context, api *client.Client, node, path string, out io.Writer) error {
	explanation, err := fetchExplanation(ctx, api, node)
	if err != nil {
		return err
	}
	if len(explanation.AgentLogs) == 0 {
		return fmt.Errorf("no agent's logs are kept of node %s: "+
			"there are some only if a run failed while its agent still answered", node)
	}
	newest := explanation.AgentLogs[len(explanation.AgentLogs)-1]
	route := fmt.Sprintf("/unironic/nodes/%s/agent-logs/%d", url.PathEscape(node), newest.ID)
	return save(ctx, api, route, path, out)
}

func saveRecording(ctx context.Context, api *client.Client, node, path string, out io.Writer) error {
	explanation, err := fetchExplanation(ctx, api, node)
	if err != nil {
		return err
	}
	// An older recording would pass for that of the failure.
	if console := explanation.Console; console != nil && console.Path == "" {
		return fmt.Errorf("the console of node %s: %s", node, screen.Printable(console.Note))
	}
	if len(explanation.Recordings) == 0 {
		return fmt.Errorf("there is no recording of the console of node %s: boots are recorded with --record-consoles "+
			"or a console interface, and read-only users are shown none", node)
	}
	newest := explanation.Recordings[len(explanation.Recordings)-1]
	return save(ctx, api, fmt.Sprintf("/unironic/nodes/%s/recordings/%d", url.PathEscape(node), newest.ID), path, out)
}

func save(ctx context.Context, api *client.Client, route, path string, out io.Writer) error {
	response, err := api.Open(ctx, route, nil)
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
	if err := atomicfile.Replace(path, write); err != nil {
		return err
	}
	fmt.Fprintf(out, "Saved %s. It may hold secrets.\n", path)
	return nil
}
