// Package demo holds the demo command: a complete service that deploys a rack of simulated machines.
//
// It refuses a database that holds other nodes than its own, so it cannot touch a real machine by mistake.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/serve"
	"unironic/cmd/unironic/internal/simrack"
	"unironic/conductor/intake"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/sim"
	"unironic/internal/authorities"
)

const (
	demoMachines = 8
	// demoMark is a key in extra that marks the demo's own nodes.
	demoMark = "unironic_demo"
)

var demoActor = model.Actor{Client: "unironic demo"}.Unlimited()

// Command returns the demo command.
func Command(version string) *cobra.Command {
	options := serve.Options{Version: version}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Serve, with a rack of simulated machines that it deploys",
		Long: "Serve, with a rack of simulated machines that it deploys.\n\n" +
			"It uses a temporary folder unless given --data-dir, and refuses a database that holds other nodes.",
		Example: "  unironic demo\n" +
			"  unironic demo --listen 127.0.0.1:7385 --boot-listen 127.0.0.1:7180",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.Check(command.Flags()); err != nil {
				return err
			}
			if !command.Flags().Changed("log-level") {
				options.Logging.Level = "warn"
			}
			return run(command.Context(), &options, command.OutOrStdout())
		},
	}
	options.Register(command.Flags())
	return command
}

func run(ctx context.Context, options *serve.Options, out io.Writer) (err error) {
	if !options.HasAllRoles() {
		return errors.New("the demo needs all three roles")
	}
	if options.Storage.DataDir == "" {
		if options.Storage.DataDir, err = os.MkdirTemp("", "unironic-demo-"); err != nil {
			return fmt.Errorf("make a temporary folder: %w", err)
		}
		defer func() { err = errors.Join(err, os.RemoveAll(options.Storage.DataDir)) }()
	}
	service, err := serve.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()
	// This comes before the conductor starts, since it would work on any node that it finds.
	if err := clearEarlierDemo(ctx, service); err != nil {
		return err
	}
	config := sim.Config{
		Machines: demoMachines, Latency: 20 * time.Millisecond, BootTime: 700 * time.Millisecond,
		StepTime: 500 * time.Millisecond, SSHConsole: sim.OpenBMCSSH,
	}
	if certificates, err := authorities.Read(options.TLSCert); err == nil {
		config.RootCAs = authorities.Pool(certificates)
	}
	rack, err := sim.Start(config)
	if err != nil {
		return err
	}
	defer rack.Close()
	return service.Run(ctx, func(ctx context.Context) error {
		fmt.Fprintf(out, "Deploying %d simulated Redfish machines by virtual media.\nWatch at %s/unironic/\n\n",
			demoMachines, service.APIURL())
		nodes, err := enrolRack(ctx, service, rack)
		if err == nil {
			err = deployRack(ctx, service, nodes, newProgressTable(out))
		}
		if err == nil {
			printNextSteps(out, service, rack)
		}
		return err
	})
}

func clearEarlierDemo(ctx context.Context, s *serve.Service) error {
	nodes, err := s.Database.FirstNodes(ctx, demoMachines+1)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if node.Extra[demoMark] != true {
			return fmt.Errorf("the database holds node %s, which is not the demo's: "+
				"give the demo a database or folder of its own", node.Label())
		}
	}
	for _, node := range nodes {
		reason := new("its simulated machine is gone")
		if err := s.Intake.SetMaintenance(ctx, node.ID, true, reason, demoActor); err != nil {
			return err
		}
		if err := s.Intake.DeleteNode(ctx, node.ID, demoActor); err != nil {
			return err
		}
	}
	return nil
}

func enrolRack(ctx context.Context, s *serve.Service, rack *sim.Rack) ([]*model.Node, error) {
	listing := simrack.List(rack)
	disk := listing.Images["disk"]
	var nodes []*model.Node
	for _, machine := range listing.Nodes {
		node := &model.Node{
			Name: &machine.Name, State: model.Enroll, ConductorGroup: s.ConductorGroup, Driver: machine.Driver,
			Interfaces: map[string]string{"boot": machine.BootInterface},
			DriverInfo: machine.DriverInfo,
			Extra:      model.Object{demoMark: true},
			InstanceInfo: model.Object{
				"image_source": disk.URL, "image_checksum": disk.SHA256, "image_disk_format": "raw",
			},
		}
		if err := s.Intake.CreateNode(ctx, node, demoActor); err != nil {
			return nil, err
		}
		port := &model.Port{NodeID: node.ID, NodeUUID: node.UUID, Address: machine.Ports[0].Address, PXEEnabled: true}
		if err := s.Database.InTx(ctx, func(tx *db.Tx) error { return tx.CreatePort(ctx, port) }); err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// deployRack sends each node its next verb until it has been active once.
func deployRack(ctx context.Context, s *serve.Service, nodes []*model.Node, progress *progressTable) error {
	nextVerb := map[model.State]string{model.Enroll: "manage", model.Manageable: "provide", model.Available: "active"}
	for {
		deployed := 0
		for i, node := range nodes {
			if node.State == model.Active {
				deployed++
				continue
			}
			node, err := s.Database.NodeByID(ctx, node.ID)
			if err != nil {
				return err
			}
			if nodes[i] = node; node.LastError != "" {
				return fmt.Errorf("node %s: %s", node.Label(), node.LastError)
			}
			if verb := nextVerb[node.State]; verb != "" {
				request := intake.ProvisionRequest{Verb: verb}
				if verb == "active" {
					request.ConfigDrive = model.Object{"meta_data": model.Object{"hostname": node.Label()}}
				}
				if err := s.Intake.Provision(ctx, node.ID, request, demoActor); err != nil {
					return err
				}
			}
		}
		if progress.show(nodes); deployed == len(nodes) {
			progress.finish(deployed)
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func printNextSteps(out io.Writer, s *serve.Service, rack *sim.Rack) {
	login := "OS_AUTH_TYPE=none"
	if s.Authenticates() {
		login = "OS_AUTH_TYPE=http_basic OS_USERNAME=... OS_PASSWORD=..."
	}
	fmt.Fprintf(out, `
The dashboard is at %[2]s/unironic/
In another terminal, ask why, or try the stock client (python3-ironicclient):

  export %[1]s OS_ENDPOINT=%[2]s
  %[5]s explain %[3]s
  %[5]s console %[3]s  # it echoes what you type, and shows the next boot
  baremetal node list
  baremetal node history list %[3]s
  baremetal node power off %[3]s
  baremetal node undeploy %[3]s --wait
  baremetal node set %[3]s --deploy-interface ramdisk --instance-info boot_iso=%[4]s
  baremetal node deploy %[3]s --wait

Ctrl-C stops the demo.
`, login, s.APIURL(), rack.Machines()[0].Name(), rack.Images().LiveISO.URL, os.Args[0])
}
