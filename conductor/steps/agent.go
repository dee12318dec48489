package steps

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/internal/boolean"
	"unironic/internal/openfiles"
	"unironic/internal/redact"
)

const (
	agentRecheck     = 10 * time.Second
	idleProbeTimeout = 10 * time.Second
	// agentShutdownTime is how long the agent gets to switch its machine off before the BMC does.
	agentShutdownTime = 35 * time.Second
)

// NewToken makes an agent token in Ironic's form.
func NewToken() string {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // it never fails
	return base64.RawURLEncoding.EncodeToString(random)
}

// agent returns a client for the agent of the boot under way. Until the agent has called back, the
// error is retryable.
func (r *Run) agent(ctx context.Context) (*agent.Client, error) {
	boot, _, err := r.currentBoot(ctx)
	if err != nil {
		return nil, err
	}
	if boot.Agent.URL == "" {
		return nil, fmt.Errorf(
			"the agent has not called back since the machine was switched off: %w", drivers.ErrUnreachable)
	}
	return r.agentAt(accessTo(boot))
}

func accessTo(boot *model.Boot) model.AgentAccess {
	return model.AgentAccess{URL: boot.Agent.URL, Token: boot.Token, CA: boot.AgentCA, BootSecret: boot.Secret}
}

func (r *Run) agentAt(access model.AgentAccess) (*agent.Client, error) {
	endpoint := agent.Endpoint{URL: access.URL, Token: access.Token, CA: access.CA, Sockets: r.Sockets}
	endpoint.Secrets = slices.Concat([]string{access.BootSecret}, r.Node.Secrets(), r.Plan.Secrets())
	endpoint.VerifyCA = cmp.Or(plan.DriverInfoText(r.Node, plan.AgentVerifyCAKey), r.AgentVerifyCA)
	return agent.New(endpoint)
}

// agentIsIdle asks the agent itself, since its machine may have been reset behind our back.
func (r *Run) agentIsIdle(ctx context.Context) bool {
	client, err := r.agent(ctx)
	return err == nil && answersIdle(ctx, client, idleProbeTimeout)
}

func answersIdle(ctx context.Context, client *agent.Client, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	commands, err := client.Commands(ctx)
	isRunning := func(command agent.Command) bool { return command.Status == agent.Running }
	return err == nil && !slices.ContainsFunc(commands, isRunning)
}

func (r *Run) waitForAgent(ctx context.Context) (Result, error) {
	seen, err := r.watchBoot(ctx)
	if err != nil {
		return done, err
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil || boot.Agent.URL != "" {
		return done, err
	}
	problem, advice := r.explainSilence(boot, record, seen)
	ports, err := r.Store.Ports(ctx)
	if len(ports) == 0 && r.Plan.Operation != model.OpInspect {
		advice += " The node has no port, and an agent finds its node by a port's MAC address: create one."
	}
	// The heartbeat wakes the plan.
	result := wait("the agent to call back", r.limit(r.AgentTimeout), time.Minute, redact.Text(advice))
	if result.Wait.Problem = problem; err != nil {
		return done, err
	}
	return r.orRetryBoot(ctx, boot, record, result)
}

// shutDownAgent lets the agent flush its disks and switch the machine off. The next step cuts the
// power if it is still on.
func (r *Run) shutDownAgent(ctx context.Context) (Result, error) {
	progress := &r.Plan.Progress
	onlySync, _ := boolean.Parse(r.Node.DriverInfo["deploy_forces_oob_reboot"])
	onlySync = onlySync || r.staysOn() || plan.Implementation(r.Node, "power") == plan.FakeInterface
	state, err := r.ReadPower(ctx)
	if err != nil || state == model.PowerOff {
		return done, err
	}
	if progress.AskedAt.IsZero() {
		// An agent that refuses still gets its time: after a crash, it may be shutting down already.
		err := r.askAgentToStop(ctx, onlySync)
		if openfiles.IsShortage(err) {
			return done, err
		}
		if err != nil {
			r.warn("agent_shutdown_refused",
				fmt.Sprintf("The agent did not confirm that it flushes its disks: %v.", err))
		} else if onlySync {
			return done, nil
		}
		progress.AskedAt = r.Store.Now()
	}
	if r.Store.Now().Sub(progress.AskedAt) > min(agentShutdownTime, r.PowerTimeout) {
		r.warn("agent_shutdown_slow", "The agent did not switch the machine off in time, so the BMC is asked to.")
		return done, nil
	}
	return wait("the agent to switch the machine off", 2*agentShutdownTime, 2*time.Second, ""), nil
}

func (r *Run) askAgentToStop(ctx context.Context, onlySync bool) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout/2)
	defer cancel()
	client, err := r.agent(ctx)
	if err != nil {
		return err
	}
	if err := r.mayWrite(ctx); err != nil {
		return err
	}
	if !onlySync {
		return client.PowerOff(ctx)
	}
	if err := client.Sync(ctx); err != nil || !r.Node.DisablePowerOff || plan.UsesAgentPower(r.Node) {
		return err
	}
	// The agent runs on until the machine is restarted, and must take no more commands.
	return client.Lockdown(ctx)
}
