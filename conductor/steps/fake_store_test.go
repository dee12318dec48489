package steps

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"unironic/db/model"
)

// memoryStore keeps the plan as JSON, so that a step loses whatever it has not had stored.
type memoryStore struct {
	*timeline
	// Family is nil: errands need the database, so the conductor's tests have them.
	Family
	node *model.Node
	// running is the plan of the attempt under way, and stored what a crash would leave.
	running *model.Plan
	stored  []byte

	boot        *model.Boot
	ports       []*model.Port
	configDrive string
	facts       map[model.FactKind]json.RawMessage
	report      *model.Report
	applied     []appliedReport

	// claimErr answers ClaimMachine, and reportErr ApplyReport.
	claimErr, reportErr error
	calls               []model.APICall
	cleansRunning       int
	outages             model.Outages
	processes           []model.ProcessStatus
	// afterCommit, if set, runs once, after the next commit that a step makes itself.
	afterCommit func()
}

type appliedReport struct {
	model.Report
	outOfBand bool
}

func (s *memoryStore) save(work *model.Plan) {
	var err error
	if s.stored, err = json.Marshal(work); err != nil {
		panic(err)
	}
}

func (s *memoryStore) load() *model.Plan {
	var work model.Plan
	if err := model.Decode(s.stored, &work); err != nil {
		panic(err)
	}
	return &work
}

func (s *memoryStore) Now() time.Time { return s.now }

func (s *memoryStore) Outages(_ context.Context, _ time.Time, roles ...model.Role) (model.Outages, error) {
	ofOthers := func(outage model.Outage) bool { return !slices.Contains(roles, outage.Role) }
	return slices.DeleteFunc(slices.Clone(s.outages), ofOthers), nil
}

func (s *memoryStore) Processes(_ context.Context, since time.Time) ([]model.ProcessStatus, error) {
	wasGone := func(process model.ProcessStatus) bool { return process.Gone && process.SeenAt.Before(since) }
	return slices.DeleteFunc(slices.Clone(s.processes), wasGone), nil
}

func (*memoryStore) OldBootServiceMayRun(context.Context) (bool, error) { return false, nil }

func (s *memoryStore) CheckLease(context.Context) error {
	if s.leaseLost {
		return errLeaseLost
	}
	return nil
}

func (s *memoryStore) Checkpoint(ctx context.Context) error {
	if err := s.CheckLease(ctx); err != nil {
		return err
	}
	s.save(s.running)
	if hook := s.afterCommit; hook != nil {
		s.afterCommit = nil
		hook()
	}
	return nil
}

func (s *memoryStore) Boot(context.Context) (*model.Boot, error) { return s.boot, nil }

func (s *memoryStore) ReachMilestone(_ context.Context, _ *model.Boot, milestone string) error {
	s.reach(milestone)
	return nil
}

func (s *memoryStore) reach(milestone string) {
	s.boot.Milestones = append(s.boot.Milestones, model.Milestone{Name: milestone, At: s.now})
}

func (s *memoryStore) Ports(context.Context) ([]*model.Port, error) { return s.ports, nil }

func (*memoryStore) References(context.Context) (model.References, error) {
	return model.References{}, nil
}

func (s *memoryStore) ConfigDrive(context.Context) (string, error) { return s.configDrive, nil }

func (s *memoryStore) ClaimMachine(_ context.Context, seen *model.Sighting) error {
	if seen != nil {
		s.node.MachineIdentities = seen.Identities
		s.node.Learned.Serial, s.node.Learned.Identified = seen.Serial, seen.Answered
	}
	return s.claimErr
}

func (s *memoryStore) TakeCleanSlot(_ context.Context, slots int) (bool, error) {
	return s.cleansRunning < slots, nil
}

func (s *memoryStore) Facts(_ context.Context, kind model.FactKind) (model.Facts, error) {
	return model.Facts{Content: s.facts[kind]}, nil
}

func (s *memoryStore) Report(context.Context) (*model.Report, error) { return s.report, nil }

func (s *memoryStore) RuleCalls(ctx context.Context, _ model.Report, _ bool) ([]model.APICall, error) {
	return s.calls, s.CheckLease(ctx)
}

func (s *memoryStore) ApplyReport(ctx context.Context, report model.Report, outOfBand bool) error {
	if err := cmp.Or(s.CheckLease(ctx), s.reportErr); err != nil {
		return err
	}
	s.applied = append(s.applied, appliedReport{report, outOfBand})
	return s.Checkpoint(ctx)
}

// loseLeaseAfterIntent has the lease pass on between a step's Checkpoint and its write.
func loseLeaseAfterIntent(r *rig) { r.store.afterCommit = func() { r.leaseLost = true } }

func (*memoryStore) Children(context.Context) ([]*model.Node, error) { return nil, nil }

func (*memoryStore) Runbook(_ context.Context, name string) (*model.Runbook, error) {
	return &model.Runbook{Name: name, Steps: []model.Object{{"interface": "deploy", "step": "polish"}}}, nil
}
