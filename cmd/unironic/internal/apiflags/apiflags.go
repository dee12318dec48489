// Package apiflags holds the flags with which a command finds unironic's API.
package apiflags

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/screen"
	"unironic/conductor/explain"
)

const (
	// localAPI is where serve and demo listen unless told otherwise.
	localAPI = "http://127.0.0.1:6385"

	completionTimeout = 3 * time.Second
)

// Flags are --url and --os-cloud.
type Flags struct {
	// UserAgent names the command in the server's history.
	UserAgent string

	url, cloud string
}

// Add gives a command the flags.
func (f *Flags) Add(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "url", "", "the API's `URL` (default: OS_ENDPOINT, the cloud's, or "+localAPI+")")
	flags.StringVar(&f.cloud, "os-cloud", "", client.CloudUsage)
}

// Connect returns a client of the API that the flags or the environment name.
func (f *Flags) Connect(stderr io.Writer) (*client.Client, error) {
	cloud, err := client.ChooseCloud(f.cloud)
	if err != nil {
		return nil, err
	}
	config, err := cloud.Locate(f.url)
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		if cloud.PassedOver != nil {
			fmt.Fprintf(stderr, "unironic: asking %s, since %v\n", localAPI, cloud.PassedOver)
		}
		config.URL = localAPI
	}
	config.UserAgent = f.UserAgent
	return client.New(config)
}

// CompleteNode is a shell completion of one node's name.
func (f *Flags) CompleteNode(
	command *cobra.Command, args []string, typed string,
) (names []string, _ cobra.ShellCompDirective) {
	// Cobra skips PersistentPreRunE for a completion, so the environment has not been read.
	f.url = cmp.Or(f.url, os.Getenv(cliflag.Variable("url")))
	f.cloud = cmp.Or(f.cloud, os.Getenv(cliflag.Variable("os-cloud")))
	api, err := f.Connect(io.Discard)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer api.Close()
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	var fleet explain.Fleet
	_ = api.Get(ctx, "/unironic/nodes", &fleet) // a completion cannot show an error
	for _, node := range fleet.Nodes {
		if word := explain.WordFor(node.NodeName); strings.HasPrefix(word, typed) {
			names = append(names, screen.Printable(word)+"\t"+screen.Printable(string(node.State)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
