// Package enroll holds the enroll command, which makes nodes of the rows of a file.
//
// No node is created until every row has passed three checks: of the file, by package inventory; of the server, in a dry
// run; and of its BMC, by package probe. Each node is then created whole or not at all, so a run can be repeated from any
// point. A node that is there keeps its fields, and its BMC is not called.
package enroll

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/cmd/unironic/internal/cliflag"
	"unironic/cmd/unironic/internal/enroll/inventory"
	"unironic/cmd/unironic/internal/nodefile"
	"unironic/cmd/unironic/internal/person"
	"unironic/cmd/unironic/internal/progress"
	"unironic/cmd/unironic/internal/screen"
	"unironic/db/model"
	"unironic/drivers/probe"
)

const leastTimeout = 100 * time.Millisecond

type options struct {
	api                  apiflags.Flags
	probe                probe.Options
	to                   string
	dryRun, noCheck, yes bool
}

// Command returns the enroll command.
func Command(version string) *cobra.Command {
	o := options{api: apiflags.Flags{UserAgent: "unironic-enroll/" + version}}
	command := &cobra.Command{
		Use:     "enroll FILE",
		Aliases: []string{"enrol"},
		Short:   "Create the nodes of a spreadsheet, a bifrost inventory or an instackenv.json",
		Long: "Create the nodes of a spreadsheet, a bifrost inventory or an instackenv.json. FILE is CSV, YAML or JSON;\n" +
			"- is standard input. A spreadsheet has a header row, and may have a column for any field of a node:\n\n" +
			"  name,bmc_address,username,password,mac,resource_class,extra.rack\n\n" +
			"Every row is checked first, and if one has a fault, no node is created. The check logs in to each BMC from\n" +
			"this host, writes nothing there, and picks the driver and the interfaces as the check command does.\n\n" +
			"It can be run again: a node that is there keeps its fields, and what differs is reported.\n" +
			"The exit status is 1 if a row has a fault, or a node fails on its way to the state of --to.",
		Example: "  unironic enroll rack1.csv --dry-run\n" +
			"  unironic enroll rack1.csv --to manageable\n" +
			"  unironic enroll instackenv.json --no-check --url https://unironic.example:6385",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one file, such as rack1.csv, or - for standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.dryRun, "dry-run", false, "check every row and say what would be done, and change nothing")
	flags.Var(cliflag.OneOf(&o.to, string(model.Enroll), string(model.Manageable), string(model.Available)), "to",
		"take the nodes to this state, and wait; on the way to available, cleaning ERASES THEIR DISKS")
	flags.BoolVar(&o.yes, "yes", false, "do not ask before disks are erased; only a terminal is asked")
	flags.BoolVar(&o.noCheck, "no-check", false,
		"call no BMC, as this host has no route to them; the nodes get the service's default interfaces")
	flags.StringVar(&o.probe.VerifyCA, "redfish-verify-ca", "",
		"`BOOL|PATH`: the redfish_verify_ca of rows that have none "+
			"(default: false for each BMC whose certificate fails the check)")
	flags.DurationVar(&o.probe.Timeout, "timeout", probe.DefaultTimeout, "how long to wait for a BMC's first answer")
	o.api.Add(flags)
	return command
}

func (o *options) run(command *cobra.Command, path string) error {
	if o.probe.Timeout < leastTimeout || o.probe.Timeout > time.Hour {
		return fmt.Errorf("--timeout must be from %s to 1h", leastTimeout)
	}
	var listed inventory.Inventory
	file, err := nodefile.Open(path, command.InOrStdin())
	if err == nil {
		listed, err = inventory.Read(file)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", path, screen.Printable(err.Error()))
	}
	api, err := o.api.Connect(command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer api.Close()
	r := &run{options: o, server: server{api}, report: &report{
		out: command.OutOrStdout(), bar: progress.New(command.ErrOrStderr()),
		user: person.At(command.InOrStdin(), command.ErrOrStderr()),
	}}
	defer r.report.bar.Clear()
	r.report.tell(listed.Notes...)
	for _, row := range listed.Rows {
		if verifyCA := strings.TrimSpace(o.probe.VerifyCA); verifyCA != "" && row.BMC != nil {
			row.BMC.Settings[inventory.VerifyCAKey] = cmp.Or(row.BMC.Settings[inventory.VerifyCAKey], verifyCA)
		}
		r.nodes = append(r.nodes, &node{Row: row})
	}
	return r.enroll(command.Context())
}
