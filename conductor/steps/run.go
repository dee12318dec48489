package steps

import (
	"context"
	"encoding/json"
	"time"

	"unironic/conductor/audit"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/openfiles"
	"unironic/pxe"
	"unironic/pxe/cache"
)

// Tools are what all of a conductor's steps share.
type Tools struct {
	plan.Settings
	Cache    *cache.Cache
	Preparer *pxe.Preparer
	BMCs     BMCs
	// ImageCAFile holds the authorities to trust for registries, beside the system's.
	ImageCAFile string
	// Sockets is the gate of the calls to agents, as it is of BMCs and Cache. It is nil if files are plenty.
	Sockets *openfiles.Gate
}

// Store is all that steps know of the database. Its writes hold only under the node's lease.
type Store interface {
	Family
	// Now is the database's time.
	Now() time.Time
	// CheckLease fails once the lease may have passed on. Steps ask through mayWrite.
	CheckLease(ctx context.Context) error
	// Outages lists the times, from since until now, in which one of the roles was down.
	Outages(ctx context.Context, since time.Time, roles ...model.Role) (model.Outages, error)
	// Processes lists those that have run since then.
	Processes(ctx context.Context, since time.Time) ([]model.ProcessStatus, error)
	// OldBootServiceMayRun is true during an upgrade from a release that does not serve the paths under /redfish.
	OldBootServiceMayRun(ctx context.Context) (bool, error)
	// Checkpoint commits the plan as it is now.
	Checkpoint(ctx context.Context) error
	// Boot returns nil if the node has no boot under way.
	Boot(ctx context.Context) (*model.Boot, error)
	ReachMilestone(ctx context.Context, boot *model.Boot, milestone string) error
	Ports(ctx context.Context) ([]*model.Port, error)
	References(ctx context.Context) (model.References, error)
	ConfigDrive(ctx context.Context) (string, error)
	// ClaimMachine stores the sighting, if any, and fails if another node has the machine in use and had it first.
	ClaimMachine(ctx context.Context, seen *model.Sighting) error
	// Runbook finds one by its name or UUID, or returns a NotFound refusal.
	Runbook(ctx context.Context, ident string) (*model.Runbook, error)
	TakeCleanSlot(ctx context.Context, slots int) (bool, error)
	Facts(ctx context.Context, kind model.FactKind) (model.Facts, error)
	// Report returns what the agent of the boot under way has posted, or nil.
	Report(ctx context.Context) (*model.Report, error)
	// RuleCalls returns the requests that the inspection rules would make for a report.
	RuleCalls(ctx context.Context, report model.Report, outOfBand bool) ([]model.APICall, error)
	// ApplyReport changes the node and its ports by a report, and commits the plan with that.
	ApplyReport(ctx context.Context, report model.Report, outOfBand bool) error
}

// Run is one attempt at one step, or at a BMC request or a poll, which have no plan.
type Run struct {
	*Tools
	Store Store
	// Node is read-only: changes go through Effects.
	Node    *model.Node
	Plan    *model.Plan
	Effects Effects

	fakePower drivers.Power
	// progress is what the BMC showed of the boot when it was last asked for the power.
	progress drivers.BootProgress
	// identified is set once this attempt has stored which machine it has, and barred if mayWrite has refused.
	identified bool
	barred     error
}

// Effects are what an attempt changed or learned. They are committed with the plan, also when the
// attempt fails.
type Effects struct {
	// Power is what the BMC last reported, if it was asked.
	Power model.Power
	// Health is set if the BMC has news of it.
	Health *drivers.HealthReport
	Edits  []func(*model.Node)
	// Warnings go to the history.
	Warnings []Warning
	// Audit says what was done, and Erased how an erase step has succeeded.
	Audit  []audit.Entry
	Erased *audit.EraseEnd
	Facts  map[model.FactKind]json.RawMessage
	// PortAddresses are the machine's MAC addresses, each of which is to have a port.
	PortAddresses []string
	// AgentLog is an archive to keep.
	AgentLog []byte

	StartBoot *model.Boot
	// BootRecord replaces the record of the boot under way.
	BootRecord  []byte
	ForgetAgent bool
	EndBoot     bool
	// AdoptBoot takes over the boot that a deleted node has left on the machine, if there is one.
	AdoptBoot bool
}

// Warning is something that went wrong without failing the step.
type Warning struct {
	Code, Text string
}

func (r *Run) edit(change func(*model.Node)) { r.Effects.Edits = append(r.Effects.Edits, change) }

func (r *Run) warn(code, text string) {
	r.Effects.Warnings = append(r.Effects.Warnings, Warning{code, text})
}

func (r *Run) step() *model.Step { return r.Plan.Current() }

func (r *Run) since(moment time.Time) time.Duration { return r.Store.Now().Sub(moment) }

// waited returns the time since the step's Progress.AskedAt. If that is not set, it sets it to now.
func (r *Run) waited() time.Duration {
	progress := &r.Plan.Progress
	if progress.AskedAt.IsZero() {
		progress.AskedAt = r.Store.Now()
	}
	return r.since(progress.AskedAt)
}

// limit is the step's own timeout if it has one, else the usual.
func (r *Run) limit(usual time.Duration) time.Duration {
	if seconds := r.step().Seconds; seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return usual
}

// Result is how an attempt ended. The zero value means done.
type Result struct {
	Wait *Wait
	// Expand puts steps in place of this one. With Replace, they stand for all the remaining steps.
	Expand  []model.Step
	Replace bool
	// Hold stops the plan until a client sends unhold.
	Hold bool
}

// Wait has the step run again later.
type Wait struct {
	// For completes "waiting for …".
	For string
	// Limit counts from the step's first wait.
	Limit time.Duration
	// Recheck is the longest pause between attempts. The first pauses are shorter.
	Recheck time.Duration
	// Advice is added to the failure when the limit is reached.
	Advice string
	// Problem is that failure's. If it is empty, the problem is a plain timeout.
	Problem model.Problem
}

var done = Result{}

func wait(what string, limit, recheck time.Duration, advice string) Result {
	return Result{Wait: &Wait{For: what, Limit: limit, Recheck: recheck, Advice: advice}}
}

func expand(steps ...model.Step) Result { return Result{Expand: steps} }
