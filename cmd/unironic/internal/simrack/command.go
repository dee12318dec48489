// Package simrack holds the sim command, which runs a rack of simulated machines and can enrol them at an API.
//
// It changes only nodes that have the BMC addresses of its own rack.
package simrack

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/client"
	"unironic/drivers/sim"
)

var levels = map[string]sim.Health{
	"": sim.HealthOK, "ok": sim.HealthOK, "warning": sim.HealthWarning, "critical": sim.HealthCritical,
}

// Command returns the sim command.
func Command() *cobra.Command {
	var config sim.Config
	var quirks, agentSteps []string
	var faults sim.Faults
	var enrolAt, cloudName, sshConsole, recording, health string
	command := &cobra.Command{
		Use:     "sim",
		Short:   "Run a rack of simulated Redfish machines, and print how to enrol them as JSON",
		Example: "  unironic sim --machines 100 --latency 200ms --quirks four-sessions,slow-power > rack.json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("replay") {
				return replay(command, recording, config)
			}
			config.SSHConsole = sim.SSHConsole(strings.ToLower(strings.TrimSpace(sshConsole)))
			known := slices.Concat(sim.Quirks(), sim.MaintenanceQuirks(), sim.SlowQuirks())
			for _, quirk := range quirks {
				if !slices.Contains(known, sim.Quirk(quirk)) {
					return fmt.Errorf("--quirks: %q is not one of %s", quirk, known)
				}
				config.Quirks = append(config.Quirks, sim.Quirk(quirk))
			}
			for _, named := range agentSteps {
				kind, name, _ := strings.Cut(named, ".")
				step := sim.Step{Kind: sim.StepKind(kind), Name: name, Abortable: true}
				kinds := []sim.StepKind{sim.CleanStep, sim.DeployStep, sim.ServiceStep}
				if name == "" || !slices.Contains(kinds, step.Kind) {
					return fmt.Errorf("--agent-steps: %q is not clean.NAME, deploy.NAME or service.NAME", named)
				}
				config.Agent.Steps = append(config.Agent.Steps, step)
			}
			level, isLevel := levels[strings.ToLower(strings.TrimSpace(health))]
			if !isLevel {
				return fmt.Errorf("--health: %q is not OK, Warning or Critical", health)
			}
			cloud, err := client.ChooseCloud(cloudName)
			if err == nil {
				enrolAt, err = cloud.Server(enrolAt)
			}
			if err != nil {
				return err
			}
			rack, err := sim.Start(config)
			if err != nil {
				return err
			}
			defer rack.Close()
			for _, machine := range rack.Machines() {
				if level != sim.HealthOK {
					machine.SetHealthRollup(level)
					machine.LogEvent(sim.LogEntry{Severity: level, Message: "Memory errors were detected on DIMM 1."})
				}
				if err := machine.SetFaults(faults); err != nil {
					return err
				}
			}
			listing := List(rack)
			if enrolAt != "" {
				enroller, err := newEnroller(enrolAt, cloud)
				if err != nil {
					return err
				}
				if err := enroller.enrolRack(command.Context(), listing); err != nil {
					return err
				}
			}
			return printAndWait(command, listing)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&config.Machines, "machines", 8, "how many machines")
	flags.StringVar(&config.Host, "host", "127.0.0.1", "`ADDRESS` that the BMCs, agents and images listen on")
	flags.StringVar(&config.AdvertisedHost, "advertised-host", "", "`HOST` in the URLs handed out (default: --host)")
	flags.IntVar(&config.FirstPort, "first-port", 0, "the first BMC's `PORT`; the others follow (default: free ports)")
	flags.IntVar(&config.OriginPort, "image-port", 0, "`PORT` of the images (default: a free one)")
	flags.StringVar(&enrolAt, "enrol-at", "",
		"`URL` of an API at which to make the machines available before printing; safe to repeat with --first-port")
	flags.StringVar(&cloudName, "os-cloud", "",
		"`NAME` of a cloud in clouds.yaml to enrol at; OS_CLOUD only gives the login for --enrol-at")
	flags.DurationVar(&config.Latency, "latency", 0, "time added to each BMC call")
	flags.DurationVar(&config.BootTime, "boot-time", time.Second, "time from power-on to boot")
	flags.DurationVar(&config.ShutdownTime, "shutdown-time", 0, "time that a graceful shutdown takes")
	flags.DurationVar(&config.TaskTime, "task-time", 0, "time that a BMC's task runs")
	flags.DurationVar(&config.Lag, "lag", 200*time.Millisecond,
		"how long the quirks that lag do so, and a BMC restarts")
	flags.DurationVar(&config.StepTime, "step-time", time.Second, "time added to each of the agent's steps")
	flags.StringSliceVar(&agentSteps, "agent-steps",
		[]string{"deploy." + sim.InstallCoreOS, "deploy." + sim.StartAssistedInstall},
		"custom steps that the agents offer, each as `KIND.NAME`")
	flags.StringSliceVar(&quirks, "quirks", nil, "habits of real BMCs to play")
	flags.BoolVar(&config.IPMI, "ipmi", false, "BMCs also speak IPMI, with Serial-over-LAN")
	flags.StringVar(&sshConsole, "ssh-console", "", "BMCs have the SSH console of this `VENDOR`: dell, hpe, lenovo or openbmc")
	flags.StringVar(&recording, "replay", "", "serve one BMC from this `FILE`, made by check --record, instead of a rack")
	flags.StringVar(&faults.BMCError, "bmc-error", "", "fault: every BMC answers 500 with this `TEXT`")
	flags.BoolVar(&faults.BMCHangs, "bmc-hangs", false, "fault: BMCs never answer")
	flags.BoolVar(&faults.OverrideIgnored, "override-ignored", false, "fault: machines ignore their boot override")
	flags.BoolVar(&faults.AgentNeverStarts, "agent-never-starts", false, "fault: the ramdisk loads, and no agent calls")
	flags.BoolVar(&faults.KernelPanics, "kernel-panics", false, "fault: kernels print a panic on the serial port, and stop")
	flags.StringVar(&faults.ConsoleText, "console-text", "", "fault: kernels print this `TEXT` on the serial port")
	flags.Int64Var(&faults.ConsoleNoise, "console-noise", 0, "fault: kernels print this many `BYTES` on the serial port")
	flags.StringVar(&faults.StuckAt, "stuck-at", "",
		"fault: POST never ends, and BootProgress shows this `STATE`, such as MemoryInitializationStarted")
	flags.StringVar(&faults.POSTError, "post-error", "", "fault: each POST logs this `TEXT` as a critical entry")
	flags.StringVar(&health, "health", "", "fault: HealthRollup is this `LEVEL`, Warning or Critical, and the log says why")
	flags.StringVar(&faults.FailingStep, "failing-step", "", "fault: the agent's step of this `NAME` fails")
	flags.StringVar(&faults.HangingStep, "hanging-step", "", "fault: the agent's step of this `NAME` never ends")
	return command
}

func printAndWait(command *cobra.Command, listing Listing) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(listing); err != nil {
		return err
	}
	<-command.Context().Done()
	return nil
}
