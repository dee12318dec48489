package rollouts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unironic/conductor/rollout"
	"unironic/db/model"
	"unironic/internal/sleep"
)

const (
	followEvery = time.Second
	followUsage = "show the progress until it has ended or paused; fail unless it finished without a failure"
)

func (o *options) showCommand() *cobra.Command {
	var follow bool
	command := o.runs(&cobra.Command{
		Use: "show [ID]", Short: "Show a rollout with each of its nodes; without an ID, the first in the list",
		Example: "  unironic rollout show --follow 3f2a9c1e\n" +
			"  unironic rollout show --json | jq '.nodes[] | select(.state == \"failed\")'",
		Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s session, args []string) error {
		id, err := s.resolve(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		}
		if follow {
			return s.follow(ctx, id)
		}
		return s.show(ctx, id)
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, followUsage)
	return command
}

func (s session) show(ctx context.Context, id string) error {
	var shown rollout.Summary
	if err := s.api.Get(ctx, rolloutsPath+"/"+id, &shown); err != nil {
		return err
	}
	return s.out.Rollout(shown)
}

// follow shows the nodes at work and the failed ones, and all nodes at the end.
func (s session) follow(ctx context.Context, id string) error {
	s.out.Follows = true
	var lastError string
	for first := true; ; first = false {
		var shown rollout.Summary
		err := s.api.Get(ctx, rolloutsPath+"/"+id+"?nodes=working,failed", &shown)
		switch {
		case err == nil && shown.State != model.RolloutRunning && shown.Counts.Working == 0:
			if err := s.show(ctx, id); err != nil {
				return err
			}
			return shortfall(shown)
		case err == nil:
			lastError = ""
			if err := s.out.Rollout(shown); err != nil {
				return err
			}
		case first, ctx.Err() != nil, !mayPass(err):
			return err
		case err.Error() != lastError:
			lastError = err.Error()
			fmt.Fprintf(s.stderr, "unironic: %s; trying on\n", lastError)
		}
		if !sleep.For(ctx, followEvery) {
			return ctx.Err()
		}
	}
}

// shortfall lets a script tell that a rollout at rest has not done its work.
func shortfall(atRest rollout.Summary) error {
	switch {
	case atRest.State != model.RolloutFinished:
		return fmt.Errorf("the rollout is %s", atRest.State)
	case atRest.Counts.Failed > 0:
		return fmt.Errorf("the rollout has finished, but failed on %d of its nodes", atRest.Counts.Failed)
	default:
		return nil
	}
}
