package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unironic/conductor/audit"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
)

// runOnce has the agent run a command exactly once, however often the step runs. Before it sends the
// command, it stores where the agent's list of commands ends. Each later attempt looks for ours after that place.
func (r *Run) runOnce(
	ctx context.Context, client *agent.Client, name string, send func() (agent.Command, error),
) (agent.Command, error) {
	commands, err := client.Commands(ctx)
	if err != nil {
		return agent.Command{}, err
	}
	progress := &r.Plan.Progress
	if progress.Intent == nil {
		progress.Intent = &model.Intent{}
		if len(commands) > 0 {
			progress.Intent.After = commands[len(commands)-1].ID
		}
		if err := r.Store.Checkpoint(ctx); err != nil {
			return agent.Command{}, err
		}
	}
	intent := progress.Intent
	start := 1 + slices.IndexFunc(commands, func(command agent.Command) bool { return command.ID == intent.After })
	for _, command := range commands[start:] {
		if command.ID == intent.Receipt || (intent.Receipt == "" && strings.HasSuffix(command.Name, name)) {
			intent.Receipt = command.ID
			return command, nil
		}
	}
	if listWasLost := intent.Receipt != "" || (intent.After != "" && start == 0); listWasLost {
		return agent.Command{}, errors.New(
			"the agent has restarted since it was given the step, which may be half done")
	}
	if err := r.mayWrite(ctx); err != nil {
		return agent.Command{}, err
	}
	command, err := send()
	intent.Receipt = command.ID
	return command, err
}

func (r *Run) agentKind() agent.Kind {
	switch r.Plan.Operation {
	case model.OpDeploy:
		return agent.KindDeploy
	case model.OpService:
		return agent.KindService
	default:
		return agent.KindClean
	}
}

func (r *Run) runAgentStep(ctx context.Context) (Result, error) {
	requested, kind := *r.step().Requested, r.agentKind()
	client, err := r.agent(ctx)
	if err != nil {
		return done, err
	}
	r.noteEraseStart(ctx, client, requested)
	command, err := r.runOnce(ctx, client, kind.ExecuteCommand(), func() (agent.Command, error) {
		return r.sendAgentStep(ctx, client, requested)
	})
	limit, isStock := r.stockStepTimeout(requested)
	intent := r.Plan.Progress.Intent
	underWay := command.Status == agent.Running ||
		(errors.Is(err, drivers.ErrUnreachable) && intent != nil && intent.Receipt != "")
	switch {
	case underWay && !isStock:
		return r.followCustomStep(ctx, requested, err)
	case err != nil:
		return done, err
	case command.Status == agent.VersionMismatch:
		return r.renewAgentVersions(ctx, client)
	case command.Status == agent.Succeeded:
		r.noteAgentRAID(requested, command.Result)
		if audit.Erases(requested) {
			r.Effects.Erased = &audit.EraseEnd{Outcome: model.EraseSucceeded, Devices: agent.ErasedDevices(command.Result)}
		}
		if requested.RebootRequested {
			return expand(plan.RebootAgentSequence(r.Node, false)...), nil
		}
	}
	return commandResult(command, requested.String(), limit)
}

func (r *Run) sendAgentStep(
	ctx context.Context, client *agent.Client, requested model.RequestedStep,
) (agent.Command, error) {
	subject, err := r.subject(ctx)
	if err != nil {
		return agent.Command{}, err
	}
	switch {
	case requested.String() == plan.NameWriteImage && r.Plan.Image != nil:
		if requested.Args, err = r.writeImageArguments(ctx); err != nil {
			return agent.Command{}, err
		}
	case requested.String() == plan.NameInstallContainer && r.Plan.ContainerImage != "":
		if requested.Args, err = r.bootcArguments(ctx); err != nil {
			return agent.Command{}, err
		}
	case r.Plan.Operation == model.OpDeploy:
		// A custom step, such as CoreOS's installer, reads the config drive from the node.
		drive, err := r.givenConfigDrive(ctx)
		if err != nil {
			return agent.Command{}, err
		}
		instance := instanceInfoForAgent(r.Node)
		if delete(instance, "configdrive"); drive != nil {
			instance["configdrive"] = drive
		}
		subject.Node["instance_info"] = instance
	}
	// Reading a config drive may have waited for memory.
	if err := r.mayWrite(ctx); err != nil {
		return agent.Command{}, err
	}
	return client.Execute(ctx, r.agentKind(), agent.Step{
		Interface: requested.Interface, Name: requested.Name, Priority: requested.Priority, Args: requested.Args,
		Abortable: requested.Abortable, RebootRequested: requested.RebootRequested,
	}, subject, r.Plan.AgentVersions)
}

// commandResult turns the state of an agent's command into a step's result.
func commandResult(command agent.Command, what string, limit time.Duration) (Result, error) {
	switch command.Status {
	case agent.Succeeded:
		return done, nil
	case agent.Running:
		return wait("the agent to finish "+what, limit, agentRecheck,
			"Look at the machine's console for the agent's log."), nil
	default:
		return done, command.Failure()
	}
}

// renewAgentVersions handles an agent that came back from a reboot with other hardware managers.
// It has not run the step. Automated cleaning starts over with the new managers' steps; any other plan repeats it.
func (r *Run) renewAgentVersions(ctx context.Context, client *agent.Client) (Result, error) {
	known := r.Plan.AgentVersions
	if _, err := r.offeredSteps(ctx, client); err != nil {
		return done, err
	}
	if maps.Equal(known, r.Plan.AgentVersions) {
		return done, errors.New("the agent refuses the versions of its hardware managers that it reports itself")
	}
	if r.Plan.Operation == model.OpClean && !r.Plan.Manual {
		return Result{Expand: plan.Named(plan.StepExpandRequested), Replace: true}, nil
	}
	return expand(*r.step()), nil
}

// offeredSteps asks the agent which steps it offers.
func (r *Run) offeredSteps(ctx context.Context, client *agent.Client) ([]model.RequestedStep, error) {
	subject, err := r.subject(ctx)
	if err != nil {
		return nil, err
	}
	offered, versions, err := client.Steps(ctx, r.agentKind(), subject)
	if err != nil {
		return nil, err
	}
	r.Plan.AgentVersions = versions
	requestedSteps := make([]model.RequestedStep, len(offered))
	for i, step := range offered {
		requestedSteps[i] = model.RequestedStep{
			Interface: step.Interface, Name: step.Name, Priority: step.Priority, Args: step.Args,
			Abortable: step.Abortable, RebootRequested: step.RebootRequested,
		}
	}
	return requestedSteps, nil
}

// installBootloader gives a UEFI machine its boot entry, and puts a boot loader on a disk that the agent has
// partitioned. A whole-disk BIOS image brings its own.
func (r *Run) installBootloader(ctx context.Context) (Result, error) {
	softwareRAID := hasSoftwareRAID(r.Node)
	if r.BootModeOf(r.Node) != drivers.BootModeUEFI && !softwareRAID && !plan.IsPartitionImage(r.Node) {
		return done, nil
	}
	client, err := r.agent(ctx)
	if err != nil {
		return done, err
	}
	command, err := r.runOnce(ctx, client, "install_bootloader", func() (agent.Command, error) {
		partitions, err := client.PartitionUUIDs(ctx)
		if err != nil {
			return agent.Command{}, err
		}
		root := partitions.Root
		r.edit(func(node *model.Node) { node.Learned.RootUUID = root })
		if softwareRAID {
			partitions.Root = cmp.Or(model.Text(r.Node.InstanceInfo, "image_rootfs_uuid"), partitions.Root)
		}
		return client.InstallBootloader(ctx, partitions, r.BootModeOf(r.Node))
	})
	if err != nil {
		return done, err
	}
	result, err := commandResult(command, "installing the boot loader", r.AgentStepTimeout)
	if err != nil && r.BootModeOf(r.Node) == drivers.BootModeBIOS && !r.BIOSBootloader {
		err = fmt.Errorf("%w. Newer agents install a BIOS boot loader only with --bios-bootloader", err)
	}
	return result, err
}
