package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/openfiles"
	"unironic/pxe"
	"unironic/pxe/cache"
)

// A boot is lost when it cannot succeed as it was prepared, through no fault of the machine: no process has its bytes
// any more, or one that it depends on is gone. It is then prepared again, by the conductor that notices.

const (
	// maxLostBoots, in one plan, ends a loop between processes that cannot serve each other's files.
	maxLostBoots = 5
	// cutOffAfter is how long a loader gets to go on from another process.
	cutOffAfter = 20 * time.Second
)

// bootMoment is how far a plan has come with a boot.
type bootMoment int

const (
	beforeStart bootMoment = iota
	insertionFailed
	awaitingAgent
)

// whyLost returns the reason why the plan's boot has to be prepared again, or "".
func (r *Run) whyLost(ctx context.Context, boot *model.Boot, record pxe.Record, moment bootMoment) (string, error) {
	if record.PreparedAt.IsZero() || len(r.Plan.Cleanup) == 0 || r.lostBoots() >= maxLostBoots {
		return "", nil
	}
	processes, err := r.Store.Processes(ctx, record.PreparedAt)
	if err != nil {
		return "", err
	}
	if record.APIURL != r.agentAPIURL() && isAbandoned(record.APIURL, processes) {
		return "The process at " + record.APIURL + ", which the agent was to call, is gone.", nil
	}
	if hasLookedUp(boot) { // It has all its files.
		return "", nil
	}
	if other := record.MediaURL; other != "" && other != r.mediaURL() {
		if isAbandoned(other, processes) {
			return "The boot service at " + other + ", which was to serve the ISO, is gone.", nil
		} else if moment == insertionFailed { // It may have died a moment ago.
			return "The BMC did not take the ISO from the boot service at " + other + ".", nil
		}
	}

	var stoppedAt time.Time
	for _, process := range processes {
		if process.Gone && process.ServesBoot && process.SeenAt.After(stoppedAt) {
			stoppedAt = process.SeenAt
		}
	}
	refused := slices.DeleteFunc(slices.Clone(boot.RefusedFiles), func(file model.RefusedFile) bool {
		return !pxe.IsBootable(file.Name)
	})
	switch {
	case len(refused) > 0 && (!stoppedAt.IsZero() || r.originsDiffer(ctx, record)):
		return model.DescribeRefusals(refused), nil
	case stoppedAt.IsZero():
		return "", nil
	case moment == awaitingAgent:
		return r.whyCutOff(ctx, boot, record, stoppedAt)
	default:
		return r.whyUnservable(ctx, record), nil
	}
}

func (r *Run) lostBoots() (count int) {
	for _, step := range r.Plan.Steps[:r.Plan.Next] {
		if step.Retry != nil && (step.Name == plan.StepPrepareAgent || step.Name == plan.StepPrepareInstance) {
			count++
		}
	}
	return count
}

// isAbandoned is false of a URL that no process has announced, such as a proxy's.
func isAbandoned(url string, processes []model.ProcessStatus) (abandoned bool) {
	for _, process := range processes {
		if slices.Contains(process.URLs, url) {
			if !process.Gone {
				return false
			}
			abandoned = true
		}
	}
	return abandoned
}

// originsDiffer reports whether this process would pin other bytes than the record has.
func (r *Run) originsDiffer(ctx context.Context, record pxe.Record) bool {
	record.Image = nil
	return r.Preparer.BootImageDiffers(record) || slices.ContainsFunc(record.Pins(), func(pin cache.Pin) bool {
		current, err := r.Cache.Pin(ctx, pin.URL)
		return (err == nil && current.SHA256 != pin.SHA256) || isOnAnotherHost(pin, err)
	})
}

// isOnAnotherHost judges the error of fetching a pin. This host's settings may name a file that it does have.
func isOnAnotherHost(pin cache.Pin, err error) bool {
	return err != nil && pin.IsLocalFile() && !Retryable(err) && !errors.Is(err, cache.ErrNoRoom) &&
		!openfiles.IsShortage(err)
}

// whyUnservable finds bytes that have gone with their process, before the machine asks for them.
func (r *Run) whyUnservable(ctx context.Context, record pxe.Record) string {
	for _, pin := range record.Pins() {
		file, err := r.Cache.Open(ctx, pin)
		if err == nil {
			_ = file.Close() // Nothing was written.
		} else if errors.Is(err, cache.ErrChanged) || isOnAnotherHost(pin, err) {
			return fmt.Sprintf("The process that had the boot's files is gone: %v.", err)
		}
	}
	return ""
}

// whyCutOff is for a machine that has fetched nothing since a boot service stopped. Firmware does not ask again.
func (r *Run) whyCutOff(ctx context.Context, boot *model.Boot, record pxe.Record, stoppedAt time.Time) (string, error) {
	// A process is seen once a second, so it may have served a little after it was last seen.
	const margin = 3 * time.Second
	last, _ := furthest(boot)
	poweredAt, _ := reachedAt(boot, milestonePoweredOn)
	if last == string(pxe.MilestoneRamdisk) || record.OriginISO != "" || poweredAt.Sub(stoppedAt) > margin {
		return "", nil
	}
	// The machine may still be in its POST, or starting an agent that it has read from the ISO.
	limit := 2 * r.POSTTime
	if scriptAt, begun := reachedAt(boot, string(pxe.MilestoneScript)); begun && scriptAt.Sub(stoppedAt) <= margin {
		limit = min(cutOffAfter, r.RetryTime)
	}
	lastAt, _ := reachedAt(boot, last)
	if lastAt.Before(stoppedAt) {
		lastAt = stoppedAt
	}
	silence, err := r.uptimeSince(ctx, lastAt, model.RoleBoot)
	if err != nil || silence < limit {
		return "", err
	}
	return "A boot service stopped while the machine was booting, and nothing was heard of the machine since.", nil
}

// replaceLostBootAtInsertion returns the steps that prepare a lost boot again and insert it, or nil if it is not lost.
func (r *Run) replaceLostBootAtInsertion(ctx context.Context, moment bootMoment) ([]model.Step, error) {
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return nil, err
	}
	cause, err := r.whyLost(ctx, boot, record, moment)
	if cause == "" {
		return nil, err
	}
	steps := r.prepareAgain(boot.RunsAgent, cause)
	insertion := slices.IndexFunc(steps, func(step model.Step) bool { return step.Name == plan.StepInsertMedia })
	return steps[:insertion+1], nil
}

// replaceLostBootAtStart is the same for a start_machine that ends a boot sequence, and has sent nothing yet.
func (r *Run) replaceLostBootAtStart(ctx context.Context) ([]model.Step, error) {
	if progress := r.Plan.Progress; r.Plan.Steps[max(r.Plan.Next-1, 0)].Name != plan.StepSetBootDevice ||
		len(r.Plan.Cleanup) == 0 || !progress.AskedAt.IsZero() || progress.Write != nil {
		return nil, nil
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return nil, err
	}
	cause, err := r.whyLost(ctx, boot, record, beforeStart)
	if cause == "" {
		return nil, err
	}
	// After a crash the machine may be on already. The wait for an agent then decides, but an instance has none.
	if !boot.RunsAgent {
		return append(plan.Named(plan.StepPowerOff), r.prepareAgain(boot.RunsAgent, cause)...), nil
	}
	if state, err := r.ReadPower(ctx); err != nil || state != model.PowerOff {
		return nil, err
	}
	return r.prepareAgain(boot.RunsAgent, cause), nil
}

func (r *Run) prepareAgain(runsAgent bool, cause string) []model.Step {
	r.warn("boot_prepared_again", cause+" The boot is prepared again.")
	return plan.PrepareAgainSequence(r.Node, runsAgent)
}
