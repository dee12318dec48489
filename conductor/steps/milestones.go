package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/redact"
	"unironic/pxe"
)

// The milestones that the boot service cannot see.
const (
	milestoneMediaInserted = "the ISO was inserted"
	milestonePoweredOn     = "the machine was powered on"
	// milestoneUnread keeps the warning about an unread live ISO from being repeated.
	milestoneUnread = "a warning said that the instance was not booted"

	// unreadAfter outlasts the POST of a large server.
	unreadAfter = 10 * time.Minute
)

// bootStages is every milestone in order, with what to try when a boot gets no further.
var bootStages = []struct{ milestone, advice string }{
	{milestoneMediaInserted, ""},
	{string(pxe.MilestoneISOProbed), ""},
	{milestonePoweredOn, ""},
	{string(pxe.MilestoneDHCP), "It never asked for the boot loader: " +
		"check that it gets an address and can reach TFTP."},
	{string(pxe.MilestoneLoader), "It never asked for the script: " +
		"check that DHCP gives iPXE the URL of /boot.ipxe, or names unironic as GRUB's next-server, " +
		"and the port's MAC address. Secure boot refuses an unsigned loader, such as Debian's iPXE."},
	{string(pxe.MilestoneUnsignedLoader), "The node has secure boot, which refuses that: use shim and a signed GRUB, " +
		"with the pxe or http boot interface or virtual media, or switch secure boot off."},
	{string(pxe.MilestoneScript), "It never asked for the kernel: check that the machine can reach the boot URL."},
	{string(pxe.MilestoneKernel), "It never asked for the ramdisk: " +
		"check that the kernel suits the machine, and under secure boot that shim trusts it."},
	{string(pxe.MilestoneRamdisk), adviceNoLookup},
	{string(pxe.MilestoneISORead), adviceNoLookup},
	{model.MilestoneLookup, "It never sent a valid heartbeat: look at the machine's console for the agent's log."},
}

const adviceNoLookup = "No agent looked its node up: check on the machine's console that the ramdisk starts, " +
	"gets an address and can reach the API URL, and that a port has its MAC address."

func (r *Run) reach(ctx context.Context, milestone string) error {
	boot, err := r.Store.Boot(ctx)
	if err != nil || boot == nil {
		return err
	}
	return r.Store.ReachMilestone(ctx, boot, milestone)
}

func reachedAt(boot *model.Boot, milestone string) (time.Time, bool) {
	i := slices.IndexFunc(boot.Milestones, func(m model.Milestone) bool { return m.Name == milestone })
	if i < 0 {
		return time.Time{}, false
	}
	return boot.Milestones[i].At, true
}

// furthest returns how far a boot got. The advice is empty if the machine fetched nothing.
func furthest(boot *model.Boot) (milestone, advice string) {
	for _, stage := range slices.Backward(bootStages) {
		if _, reached := reachedAt(boot, stage.milestone); reached {
			return stage.milestone, stage.advice
		}
	}
	return "the boot was prepared", ""
}

// explainSilence says how far a boot got whose agent never called. It shows the ISO's secret URL, since the
// failure ends the boot and so voids that URL.
func (r *Run) explainSilence(boot *model.Boot, record pxe.Record, seen sighting) (model.Problem, string) {
	milestone, advice := furthest(boot)
	stage, stuck := seen.describe(boot)
	if stuck {
		return model.ProblemAgentSilent, stage
	}
	given := "the boot URL " + r.mediaURL()
	if record.OriginISO != "" {
		given = "the ISO " + redact.URL(record.OriginISO)
	} else if record.Method == pxe.MethodISO || record.Method == pxe.MethodFile {
		given = "the ISO " + record.ISOURL(r.mediaURLOf(record))
	}
	problem, refusals := model.ProblemAgentSilent, boot.AgentsTurnedAway(r.Plan.Operation)
	isNamed := func(refusal model.TurnedAway) bool { return refusal.Named }
	// One that names no node is blamed only if this machine got far enough to run an agent, or may have.
	mayRunAgent := advice == adviceNoLookup || milestone == model.MilestoneLookup || record.OriginISO != "" ||
		plan.BootStyleOf(r.Node).IsFake()
	if slices.ContainsFunc(refusals, isNamed) || (len(refusals) > 0 && mayRunAgent) {
		problem, advice = model.ProblemAgentTurnedAway, model.DescribeTurnedAway(refusals)
	} else if advice == "" {
		advice = r.explainNothingFetched(boot, record)
		// Only a fetch from our own boot service would have been seen.
		if r.Node.Learned.OverrideWarning != "" && !plan.BootStyleOf(r.Node).IsFake() && record.OriginISO == "" {
			problem = model.ProblemOverrideIgnored
		}
	}
	if len(refusals) > 0 && problem != model.ProblemAgentTurnedAway {
		advice += " " + model.DescribeTurnedAway(refusals)
	}
	if stage != "" {
		advice += " " + stage
	}
	return problem, fmt.Sprintf("The last thing seen was that %s. The machine was given %s and the API URL %s. %s",
		milestone, given, cmp.Or(record.APIURL, r.agentAPIURL()), advice) + r.repeatWarnings()
}

// repeatWarnings returns the warnings of this boot that may be why it failed, each after a space.
func (r *Run) repeatWarnings() string {
	var text string
	if warning := r.Node.Learned.MediaWarning; warning != "" && plan.BootStyleOf(r.Node).IsVirtualMedia() {
		text += " " + warning
	}
	if warning := r.Node.Learned.OverrideWarning; warning != "" {
		text += " " + warning
	}
	return text
}

func (r *Run) explainNothingFetched(boot *model.Boot, record pxe.Record) string {
	_, probed := reachedAt(boot, string(pxe.MilestoneISOProbed))
	switch style := plan.BootStyleOf(r.Node); {
	case style.IsFake() || record.OriginISO != "":
		return "Look at the machine's console."
	case style.Method.Network():
		return "It never asked for a boot file: " +
			"check DHCP, the port's MAC address, and that the BMC honours the boot override."
	case probed:
		return "The ISO was never read, though the BMC can reach it: the machine may have ignored the boot override."
	default:
		return "The ISO was never read: check that the BMC can reach the boot URL, " +
			"and that it honours the boot override."
	}
}

// WatchInstanceBoot warns, once, of a ramdisk deploy whose machine has fetched nothing. Such a node
// is active as soon as it is powered on, as in Ironic, so nothing else would tell.
func (r *Run) WatchInstanceBoot(ctx context.Context) error {
	isRamdisk := plan.Implementation(r.Node, "deploy") == plan.RamdiskInterface
	if r.Node.State != model.Active || !isRamdisk || plan.BootStyleOf(r.Node).IsFake() {
		return nil
	}
	boot, err := r.Store.Boot(ctx)
	if err != nil || boot == nil {
		return err
	}
	record, err := pxe.DecodeRecord(boot.Record)
	// A damaged record or a refused file is our own trouble, which explain shows. It must not fail the poll.
	if watchable := err == nil && record.OriginISO == "" && len(boot.RefusedFiles) == 0; !watchable {
		return nil
	}
	poweredAt, powered := reachedAt(boot, milestonePoweredOn)
	_, warned := reachedAt(boot, milestoneUnread)
	limit := min(unreadAfter, r.AgentTimeout)
	if _, advice := furthest(boot); !powered || warned || advice != "" || r.since(poweredAt) < limit {
		return nil
	}
	if served, err := r.uptimeSince(ctx, poweredAt, model.RoleBoot); err != nil || served < limit {
		return err
	}
	progress, _ := r.glanceAtProgress(ctx) // The warning holds without it.
	r.warn("instance_not_booted", fmt.Sprintf(
		"The machine has not booted its instance from %s within %s of power-on. %s",
		r.mediaURL(), limit, r.explainNothingFetched(boot, record))+stuckInPOST(progress)+r.repeatWarnings())
	return r.Store.ReachMilestone(ctx, boot, milestoneUnread)
}
