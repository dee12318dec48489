package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

const (
	// stagePrefix begins the milestone of each stage that the BMC shows.
	stagePrefix = "the BMC showed "
	// milestoneRefused ends the watch, since each further look would count towards locking the account.
	milestoneRefused = "the BMC refused to show the boot's progress"
	maxStages        = 16

	// watchAfter spares the BMC the quick first attempts of a wait.
	watchAfter   = 5 * time.Second
	watchTimeout = 10 * time.Second

	adviceStuck = "That is a fault of the hardware or its firmware: look at the BMC's log and the machine's console."
)

// pastPOST are the milestones that only the machine itself reaches. A BMC may read an ISO on its own.
var pastPOST = []string{
	string(pxe.MilestoneDHCP), string(pxe.MilestoneLoader), string(pxe.MilestoneUnsignedLoader),
	string(pxe.MilestoneScript), string(pxe.MilestoneKernel), string(pxe.MilestoneRamdisk), model.MilestoneLookup,
}

// sighting is a look at the BMC's boot progress. It is zero if there was none.
type sighting struct {
	drivers.BootProgress
	// unchanged means that the BMC showed the same before the power-on, so it may be the last boot's.
	unchanged bool
}

// noteProgressBeforeBoot keeps what the BMC showed with the power state, right before a boot that will be watched.
func (r *Run) noteProgressBeforeBoot() {
	if r.Plan == nil || r.Plan.Current() == nil || r.step().Name != plan.StepStartMachine {
		return
	}
	rest := r.Plan.Steps[r.Plan.Next+1:]
	if len(rest) > 0 && (rest[0].Name == plan.StepWaitForAgent || rest[0].Name == plan.StepWaitForInventory) {
		r.Plan.BeforePOST.BootProgress = r.progress.Mark
	}
}

// watchBoot looks at the progress of a boot whose agent has not shown up, and makes a milestone of it. Nothing that the
// BMC does fails the wait.
func (r *Run) watchBoot(ctx context.Context) (sighting, error) {
	progress := r.Plan.Progress
	endsSoon := !progress.Deadline.IsZero() && r.since(progress.Deadline) > -time.Second
	if progress.Since.IsZero() || r.since(progress.Since) < watchAfter && !endsSoon {
		return sighting{}, nil
	}
	boot, err := r.Store.Boot(ctx)
	if err != nil || boot == nil {
		return sighting{}, err
	}
	if _, refused := reachedAt(boot, milestoneRefused); refused || boot.Agent.URL != "" || hasLookedUp(boot) {
		return sighting{}, nil
	}
	shown, err := r.glanceAtProgress(ctx)
	if errors.Is(err, drivers.ErrCredentials) {
		return sighting{}, r.Store.ReachMilestone(ctx, boot, milestoneRefused)
	}
	stages := stagesOf(boot)
	seen := sighting{shown, len(stages) == 0 && shown.Mark == r.Plan.BeforePOST.BootProgress}
	if shown.Stage == "" || seen.unchanged || len(stages) >= maxStages || slices.Contains(stages, shown.Stage) {
		return seen, nil
	}
	return seen, r.Store.ReachMilestone(ctx, boot, stagePrefix+shown.Stage)
}

func (r *Run) glanceAtProgress(ctx context.Context) (drivers.BootProgress, error) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	return r.bootProgress(ctx)
}

func stagesOf(boot *model.Boot) (stages []string) {
	for _, milestone := range boot.Milestones {
		if stage, found := strings.CutPrefix(milestone.Name, stagePrefix); found {
			stages = append(stages, stage)
		}
	}
	return stages
}

// describe says where the BMC has the machine, or is empty. With stuck, that is why the boot got no further.
func (s sighting) describe(boot *model.Boot) (text string, stuck bool) {
	inFirmware := s.State == drivers.POSTRunning || s.Stage == drivers.StageSetup
	contradicted := slices.ContainsFunc(boot.Milestones, func(m model.Milestone) bool {
		return slices.Contains(pastPOST, m.Name)
	})
	switch stages := stagesOf(boot); {
	case s.Stage == "" && len(stages) > 0:
		return fmt.Sprintf("The BMC last showed the machine in %s.", stages[len(stages)-1]), false
	case s.Stage == "", s.unchanged && (s.State == drivers.POSTOver && !inFirmware || contradicted):
		return "", false
	case s.unchanged:
		return fmt.Sprintf("The machine may be stuck in %s, but its BMC showed that before the power-on too.", s.Stage),
			false
	case s.Stage == drivers.StageAfterPOST:
		return "The BMC shows that POST is over: hardware initialisation is complete.", false
	case !inFirmware || contradicted:
		return fmt.Sprintf("The BMC shows the machine in %s.", s.Stage), false
	case s.Stage == drivers.StageSetup:
		return fmt.Sprintf("The machine is stuck in %s, says its BMC. Look at its console: "+
			"the firmware may wait for a key, or have nothing to boot.", s.Stage), true
	default:
		return fmt.Sprintf("The machine is stuck in %s, says its BMC. %s", s.Stage, adviceStuck), true
	}
}

// stuckInPOST is for a POST that has had its time. It is empty, or a sentence after a space.
func stuckInPOST(progress drivers.BootProgress) string {
	if progress.State != drivers.POSTRunning || progress.Stage == "" {
		return ""
	}
	return " Its BMC shows the machine stuck in " + progress.Stage + "."
}
