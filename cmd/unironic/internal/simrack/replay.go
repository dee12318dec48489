package simrack

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"unironic/drivers/sim"
)

// replayFlags are the flags that have a meaning for a recording.
var replayFlags = []string{"replay", "machines", "host", "advertised-host", "first-port", "latency"}

// replay serves the recording in a file as one BMC, until the command is stopped.
func replay(command *cobra.Command, file string, config sim.Config) error {
	var useless []string
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(replayFlags, flag.Name) {
			useless = append(useless, "--"+flag.Name)
		}
	})
	switch {
	case file == "":
		return errors.New("--replay: give the file of a recording")
	case len(useless) > 0:
		return fmt.Errorf("--replay only repeats what a BMC answered, so it cannot go with %s",
			strings.Join(useless, ", "))
	case command.Flags().Changed("machines") && config.Machines != 1:
		return errors.New("--replay serves one machine; leave out --machines")
	}
	recording, err := sim.ReadRecording(file)
	if err != nil {
		return fmt.Errorf("--replay: %w", err)
	}
	server, err := sim.StartReplay(recording, config)
	if err != nil {
		return err
	}
	defer server.Close()
	return printAndWait(command, Listing{
		Nodes: []Node{{
			Name: "sim-01", Driver: "redfish", BootInterface: "redfish-virtual-media", DriverInfo: server.DriverInfo(),
			Ports: []Port{},
		}},
		Images: map[string]File{},
	})
}
