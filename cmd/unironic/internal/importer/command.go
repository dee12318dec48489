package importer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/importer/passwords"
	"unironic/cmd/unironic/internal/nodefile"
	"unironic/cmd/unironic/internal/progress"
)

type options struct {
	version                 string
	to, from, passwordsFile string
	cloud, fromCloud        string
	dryRun, includeDeleted  bool
}

// Command returns the import command.
func Command(version string) *cobra.Command {
	o := options{version: version}
	command := &cobra.Command{
		Use:   "import --url URL --from URL",
		Short: "Copy the nodes of a running Ironic",
		Long: "Copy the nodes of a running Ironic, with their UUIDs, states and all that belongs to them. " +
			"It only reads from\n" +
			"that Ironic, writes to no BMC, and can be run again. The exit status is 1 if anything was left out.\n\n" +
			"Ironic hides BMC passwords, so give them in a CSV or YAML file. Without --from, " +
			"only those are supplied.\n" +
			"Stop the old conductor before clients switch: it reverts power changes that it did not make.\n\n" +
			"A URL may hold USER:PASSWORD@. OS_USERNAME, " +
			"OS_PASSWORD and OS_TOKEN go to the server that OS_ENDPOINT names,\n" +
			"or without that to --from. The login of a cloud in clouds.yaml goes to that cloud's address.",
		Example: "  unironic import --url http://127.0.0.1:6385 --from https://ironic.example:6385 --dry-run\n" +
			"  unironic import --url http://127.0.0.1:6385 --from https://ironic.example:6385 --passwords bmc.csv\n" +
			"  unironic import --url http://127.0.0.1:6385 --passwords more.yaml",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	flags.StringVar(&o.to, "url", "", "`URL` of the unironic to copy into")
	flags.StringVar(&o.from, "from", "", "`URL` of the Ironic to copy from")
	flags.StringVar(&o.cloud, "os-cloud", "",
		"`NAME` of a cloud in clouds.yaml, for --url, or for --from if --url is another (default: OS_CLOUD)")
	flags.StringVar(&o.fromCloud, "from-cloud", "", "`NAME` of the cloud in clouds.yaml to copy from")
	flags.StringVar(&o.passwordsFile, "passwords", "",
		"CSV or YAML `FILE` of nodes and their BMC passwords; - is standard input")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check and report everything, and change nothing")
	flags.BoolVar(&o.includeDeleted, "include-deleted", false, "also copy nodes that have been deleted in unironic")
	return command
}

func (o options) run(command *cobra.Command) (err error) {
	toCloud, fromCloud, err := o.chooseClouds()
	if err != nil {
		return err
	}
	if o.to == "" || o.from == "" && o.passwordsFile == "" {
		return errors.Join(errors.New("name the new service with --url, and the old Ironic with --from"),
			toCloud.PassedOver)
	}
	bar := progress.New(command.ErrOrStderr())
	cfg := Config{DryRun: o.dryRun, IncludeDeleted: o.includeDeleted, Progress: bar.Show}
	if cfg.Passwords, err = o.readPasswords(command.InOrStdin()); err != nil {
		return err
	}
	if cfg.To, err = o.newClient(o.to, toCloud, false); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	defer cfg.To.Close()
	if o.from != "" {
		if cfg.From, err = o.newClient(o.from, fromCloud, true); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		defer cfg.From.Close()
	}

	report, err := Run(command.Context(), cfg)
	bar.Clear()
	if err != nil && !report.Began() && command.Context().Err() == nil {
		return err
	}
	report.Write(command.OutOrStdout())
	switch {
	case err != nil:
		return fmt.Errorf("the import stopped part way, and can be run again: %w", err)
	case report.NeedAttention() > 0:
		return fmt.Errorf("items left out or in conflict: %d", report.NeedAttention())
	}
	return nil
}

// chooseClouds fills in the URLs that clouds stand for. OS_CLOUD fills in only one that the command cannot do without.
func (o *options) chooseClouds() (to, from client.Cloud, err error) {
	if to, err = client.ChooseCloud(o.cloud); err != nil {
		return to, from, err
	}
	if from = to; strings.TrimSpace(o.fromCloud) != "" {
		if from, err = client.ChooseCloud(o.fromCloud); err != nil {
			return to, from, err
		}
		if o.from, err = from.Server(o.from); err != nil {
			return to, from, errors.New("--from and --from-cloud name different servers: give only one of them")
		}
	}
	switch {
	case to.Serves(o.to) || to.Serves(o.from):
	case o.to == "":
		o.to = to.URL()
	case o.from == "" && (to.Named || o.passwordsFile == ""):
		o.from = to.URL()
	case to.Named:
		err = errors.New("--os-cloud names neither the server of --url nor that of --from")
	}
	return to, from, err
}

func (o options) readPasswords(input io.Reader) (*passwords.Table, error) {
	if o.passwordsFile == "" {
		return nil, nil
	}
	var table *passwords.Table
	file, err := nodefile.Open(o.passwordsFile, input)
	if err == nil {
		table, err = passwords.Read(file)
	}
	if err != nil {
		return nil, fmt.Errorf("--passwords %s: %w", o.passwordsFile, err)
	}
	return table, nil
}

// newClient sends the environment's login to only one of the two servers: the one that OS_ENDPOINT names, or else the
// source.
func (o options) newClient(address string, cloud client.Cloud, isSource bool) (*client.Client, error) {
	cfg, err := client.FromEnvironment(address)
	ownsLogin := isSource
	if endpoint := os.Getenv("OS_ENDPOINT"); strings.TrimSpace(endpoint) != "" {
		ownsLogin = client.SameServer(address, endpoint)
	}
	if !ownsLogin {
		cfg, err = client.Config{URL: address, CACert: cfg.CACert}, nil
	}
	if cfg, err = cloud.Complete(cfg, err); err != nil {
		return nil, err
	}
	cfg.UserAgent = "unironic-import/" + o.version
	return client.New(cfg)
}
