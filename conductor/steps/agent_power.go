package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/internal/openfiles"
)

// checkAgentPower stands in for the BMC's answer on a machine that has only its agent. A reboot voids the agent's
// token before it is asked for, so an agent that would refuse it must be found out here.
func (r *Run) checkAgentPower(ctx context.Context) error {
	if r.Plan.Operation == model.OpUndeploy { // It leaves the agent alone.
		return nil
	}
	if err := r.CheckAgentPower(r.Node, r.Store.Now()); err != nil && r.UsesFastTrack(r.Node) {
		return retryableError{err} // The first heartbeat follows the lookup by a moment.
	} else if err != nil {
		return err
	}
	client, err := r.agent(ctx)
	if err != nil {
		return err
	}
	commands, err := client.Commands(ctx)
	if err != nil {
		return fmt.Errorf("%w. %s", err, plan.AdviceVoidToken)
	}
	r.Effects.Power = model.PowerOn
	if i := slices.IndexFunc(commands, func(c agent.Command) bool { return c.Status == agent.Running }); i >= 0 {
		return fmt.Errorf("the agent is still running %s: %w", commands[i].Name, drivers.ErrBusy)
	}
	return nil
}

// keepAgentForReboot comes before a boot is ended or replaced, since only that boot's agent can start the next.
func (r *Run) keepAgentForReboot(ctx context.Context) error {
	if !plan.UsesAgentPower(r.Node) {
		return nil
	}
	boot, err := r.Store.Boot(ctx)
	if err == nil && boot != nil && boot.Agent.URL != "" {
		r.Plan.AgentToReboot = new(accessTo(boot))
	}
	return err
}

// rebootThroughAgent sends the command once, and is done when the agent that took it no longer answers.
func (r *Run) rebootThroughAgent(ctx context.Context) (Result, error) {
	waiting := wait("the agent to reboot the machine", r.PowerTimeout, time.Second,
		"Look at the machine's console, and reset it by hand.")
	if r.Plan.AgentToReboot == nil {
		// The boot goes on. Its next agent must find the token free, so that is committed before the reboot.
		if err := r.keepAgentForReboot(ctx); err != nil {
			return done, err
		}
		if r.Plan.AgentToReboot == nil {
			return done, errors.New("no agent is running that could reboot the machine, and the node has no BMC")
		}
		r.Effects.ForgetAgent = true
		return waiting, nil
	}
	client, err := r.agentAt(*r.Plan.AgentToReboot)
	if err != nil {
		return done, err
	}
	if intent := r.Plan.Progress.Intent; intent != nil {
		if _, silence := client.Commands(ctx); openfiles.IsShortage(silence) {
			return done, silence
		} else if silence != nil {
			return r.afterAgentWentSilent(silence, waiting), nil
		}
		r.Plan.Progress.AskedAt = time.Time{}
	}
	command, err := r.runOnce(ctx, client, agent.RebootCommand, func() (agent.Command, error) {
		r.notePowerChange()
		return client.Reboot(ctx)
	})
	if err == nil && command.Status == agent.Failed {
		err = command.Failure()
	}
	if err != nil {
		return done, err
	}
	return waiting, nil
}

// afterAgentWentSilent takes the silence for the reboot: at once if the agent had accepted that, else after a while.
func (r *Run) afterAgentWentSilent(silence error, waiting Result) Result {
	if r.Plan.Progress.Intent.Receipt == "" {
		if r.waited() < r.lateTaskTime() {
			return waiting
		}
		r.warn("restart_unanswered", fmt.Sprintf(
			"The agent never confirmed the reboot. It has stopped answering, so the machine is taken to reboot: %v.",
			silence))
	}
	r.Plan.AgentToReboot = nil
	return done
}
