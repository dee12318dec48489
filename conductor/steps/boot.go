package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/pxe"
)

// restoreInstance boots the instance again, if the agent was booted in its place.
func (r *Run) restoreInstance(context.Context) (Result, error) {
	if !r.Node.Learned.InstanceDown {
		return done, nil
	}
	mayRun := r.Plan.Operation == model.OpService // A servicing may have left the instance running.
	steps := append(plan.SwitchOffSequence(mayRun), plan.DiskSequence(r.Node)...)
	// An adopted node may have the ramdisk interface and nothing to boot. It then boots from its disk.
	if _, err := r.InstanceSpec(r.Node); err == nil && plan.Implementation(r.Node, "deploy") == plan.RamdiskInterface {
		steps = plan.BootSequence(r.Node, plan.StepPrepareInstance, mayRun)
	}
	return expand(append(steps, plan.Named(plan.StepInstanceIsUp)...)...), nil
}

func (r *Run) instanceIsUp(context.Context) (Result, error) {
	r.edit(func(node *model.Node) { node.Learned.InstanceDown = false })
	return done, nil
}

// bootAgent uses the agent that is running if it may, and boots one otherwise.
func (r *Run) bootAgent(ctx context.Context) (Result, error) {
	reusable, err := r.agentIsReusable(ctx)
	if err != nil {
		return done, err
	}
	if reusable {
		if err := r.claimMachine(ctx); err != nil {
			return done, err
		}
		r.Plan.Cleanup = plan.PowerOffSequence(r.Node)
		return done, nil
	}
	ports, err := r.Store.Ports(ctx)
	if err != nil {
		return done, err
	}
	return expand(plan.AgentBootSequence(r.Node, ports)...), ctx.Err()
}

func (r *Run) agentIsReusable(ctx context.Context) (bool, error) {
	lastHeard := r.Node.Agent.LastHeartbeat
	if lastHeard == nil || !r.UsesFastTrack(r.Node) || r.changesBootMode() {
		return false, nil
	}
	silence, err := r.uptimeSince(ctx, *lastHeard, model.RoleAPI)
	if err != nil || silence >= plan.FastTrackWindow {
		return false, err
	}
	return r.agentIsIdle(ctx), nil
}

// changesBootMode reports whether a running agent is in another mode than the instance will be. It could not
// make the instance's boot entry then, and secure boot could not be switched on.
func (r *Run) changesBootMode() bool {
	want := string(plan.RequestedBootMode(r.Node))
	return r.Plan.Operation == model.OpDeploy && r.Node.BootMode != "" &&
		(r.Node.Learned.PendingBootMode != "" || (want != "" && want != r.Node.BootMode))
}

// releaseAgent ends an operation that needed the agent, and leaves it running for fast track.
func (r *Run) releaseAgent(context.Context) (Result, error) {
	if r.UsesFastTrack(r.Node) {
		return done, nil
	}
	return expand(plan.PowerOffSequence(r.Node)...), nil
}

// dropIdleAgent ends the boot of a fast-track agent whose machine a client switches off.
func (r *Run) dropIdleAgent(ctx context.Context) (Result, error) {
	boot, err := r.Store.Boot(ctx)
	if err != nil || boot == nil || !boot.RunsAgent || r.Plan.Suspended != nil {
		return done, err
	}
	return expand(append(plan.EndBootSequence(r.Node), plan.Named(plan.StepClearOverride)...)...), nil
}

func (r *Run) endBoot(ctx context.Context) (Result, error) {
	if err := r.keepAgentForReboot(ctx); err != nil {
		return done, err
	}
	r.Effects.EndBoot = true
	return done, nil
}

func (r *Run) prepareAgentBoot(ctx context.Context) (Result, error) {
	boot := &model.Boot{NodeID: r.Node.ID, RunsAgent: true}
	if plan.BootStyleOf(r.Node).IsFake() {
		return done, r.startBoot(ctx, boot, nil)
	}
	ports, err := r.Store.Ports(ctx)
	if err == nil {
		err = plan.ValidateBootRoute(r.Node, ports)
	}
	if err != nil {
		return done, err
	}
	spec, err := r.AgentSpec(r.Node, string(r.Plan.Operation))
	if err != nil {
		return done, err
	}
	if spec.Method != pxe.MethodFile {
		spec.Params = r.withAPIParams(spec)
		if r.Plan.Operation == model.OpInspect {
			// The node is named, since it may have no port, and another node a port with one of its addresses.
			params, err := r.ForAgentOf(r.Node).InspectionParams("?node_uuid=" + r.Node.UUID)
			if err != nil {
				return done, err
			}
			spec.Params = append(params, spec.Params...)
		}
	}
	if spec.Method == pxe.MethodISO {
		boot.Token, boot.TokenInISO = NewToken(), true
		spec.Params = append(spec.Params, "ipa-agent-token="+boot.Token, "boot_method=vmedia")
	}
	return done, r.startBoot(ctx, boot, &spec)
}

// withAPIParams tells the agent how to call the API. The agent takes a parameter's last value. As in Ironic, that lets
// a node name another API on an ISO, but not in a network boot.
func (r *Run) withAPIParams(spec pxe.Spec) []string {
	apiURL := "ipa-api-url=" + r.agentAPIURL()
	if spec.Method == pxe.MethodISO {
		return append([]string{apiURL}, spec.Params...)
	}
	params := append(slices.Clone(spec.Params), apiURL)
	if request := r.Plan.AskedBy.RequestID; request != "" {
		params = append(params, "ipa-global-request-id="+request)
	}
	return params
}

func (r *Run) prepareInstanceBoot(ctx context.Context) (Result, error) {
	boot := &model.Boot{NodeID: r.Node.ID}
	if plan.BootStyleOf(r.Node).IsFake() {
		return done, r.startBoot(ctx, boot, nil)
	}
	spec, err := r.InstanceSpec(r.Node)
	if err != nil {
		return done, err
	}
	return done, r.startBoot(ctx, boot, &spec)
}

// startBoot freezes the boot record. From here on the plan changes the machine, so it gets a clean-up.
func (r *Run) startBoot(ctx context.Context, boot *model.Boot, spec *pxe.Spec) error {
	r.warnOfIgnoredSettings() // With fake power, a plan has no check_system step to do this.
	record := pxe.Record{Secret: pxe.NewSecret(), Node: r.Node.UUID, Method: pxe.MethodDisk}
	if spec != nil {
		var err error
		if record.OriginISO = r.OriginISO(r.Node, *spec); record.OriginISO != "" {
			err = r.Cache.Probe(ctx, record.OriginISO)
		} else {
			record, err = r.Preparer.Freeze(ctx, *spec)
		}
		// After the downloads, so that it takes no memory while they last.
		if err == nil && !boot.RunsAgent {
			err = r.attachConfigDrive(ctx, boot, &record)
		}
		if err != nil {
			return err
		}
		r.noteAddresses(boot, *spec, &record)
	}
	old, err := r.Store.OldBootServiceMayRun(ctx)
	if err != nil {
		return err
	}
	record.UnderRedfish = !old // Even a boot without files may get a disk image.
	// The download may have taken hours. A refusal here leaves nothing to clean up.
	if err := r.claimMachine(ctx); err != nil {
		return err
	}
	if obstacles := r.Preparer.SecureBootObstacles(ctx, record); len(obstacles) > 0 {
		r.warn("secure_boot_may_refuse", "The node has secure boot, so the machine will not boot unless its firmware "+
			"was told to trust these files. "+strings.Join(obstacles, " "))
	}
	if err := r.keepAgentForReboot(ctx); err != nil {
		return err
	}
	encoded, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encode the boot record: %w", err)
	}
	boot.Secret, boot.Record = record.Secret, encoded
	r.Effects.StartBoot = boot
	if !boot.RunsAgent && r.Plan.Operation == model.OpDeploy {
		r.auditInstanceBoot(record)
	}
	r.Plan.Cleanup = plan.PowerOffSequence(r.Node)
	if r.Plan.Operation == model.OpService {
		r.Plan.Cleanup = plan.Named(plan.StepRestoreInstance)
	}
	if r.Plan.Operation == model.OpService || r.Plan.Operation == model.OpRescue {
		r.edit(func(node *model.Node) { node.Learned.InstanceDown = true })
	}
	return nil
}

// noteAddresses keeps the rest of the plan to this process's URLs, whichever conductor runs it: this one has the files.
func (r *Run) noteAddresses(boot *model.Boot, spec pxe.Spec, record *pxe.Record) {
	record.PreparedAt = r.Store.Now()
	if !spec.Method.Network() && record.OriginISO == "" {
		record.MediaURL = r.mediaURL()
	}
	if boot.RunsAgent && spec.Method != pxe.MethodFile {
		record.APIURL = r.agentAPIURL()
	}
}

func (r *Run) agentAPIURL() string { return r.ForAgentOf(r.Node).APIURL }

// currentBoot is for steps that come after one that prepared a boot.
func (r *Run) currentBoot(ctx context.Context) (*model.Boot, pxe.Record, error) {
	boot, err := r.Store.Boot(ctx)
	if err != nil {
		return nil, pxe.Record{}, err
	}
	if boot == nil {
		return nil, pxe.Record{}, errors.New("the boot that this step belongs to has ended")
	}
	record, err := pxe.DecodeRecord(boot.Record)
	return boot, record, err
}
