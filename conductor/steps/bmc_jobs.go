package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/redfish"
)

// The subjects of jobs. Any other is a firmware component.
const (
	subjectSettings = "the BIOS settings"
	subjectVolumes  = "the RAID volumes"

	maxUnanswered = 2
	jobRecheck    = 15 * time.Second
	// postFactor stretches the power timeout over a POST that applies changes.
	postFactor = 10
)

// lateTaskTime is how long a task that a BMC has accepted may take to show.
func (r *Run) lateTaskTime() time.Duration { return r.RetryTime / 4 }

// waited returns how long this step has been asking the same question.
func (r *Run) waited() time.Duration {
	progress := &r.Plan.Progress
	if progress.AskedAt.IsZero() {
		progress.AskedAt = r.Ledger.Now()
	}
	return r.Ledger.Now().Sub(progress.AskedAt)
}

// look returns how a job's subject is now, in a form that differs once it has changed.
func look(ctx context.Context, machine *redfish.Machine, subject string) (string, error) {
	if subject == subjectVolumes {
		controllers, err := machine.Controllers(ctx)
		return fmt.Sprint(drivers.LogicalDisks(controllers)), err
	}
	components, err := machine.FirmwareComponents(ctx)
	if i := slices.IndexFunc(components, func(c drivers.FirmwareComponent) bool { return c.Component == subject }); i >= 0 {
		return components[i].Version, err
	}
	// The image decides what is updated, so for an adapter that is not listed any adapter counts.
	var versions []string
	for _, component := range components {
		if strings.HasPrefix(subject, drivers.FirmwareNIC) && strings.HasPrefix(component.Component, drivers.FirmwareNIC) {
			versions = append(versions, component.Version)
		}
	}
	return strings.Join(versions, ", "), err
}

// startJob asks the BMC for a change once, and then has it followed and confirmed before the steps
// given. After a crash it looks for the BMC's task, and for the change itself, before it asks again.
func (r *Run) startJob(ctx context.Context, subject string, ask func(*redfish.Machine) (drivers.Receipt, error), then ...model.Step) (Result, error) {
	machine, err := r.redfish()
	if err != nil {
		return done, err
	}
	tasks, err := machine.Tasks(ctx)
	if err != nil {
		return done, err
	}
	now, err := look(ctx, machine, subject)
	if err != nil {
		return done, err
	}
	follow := expand(append(named(stepFollowJob, stepConfirmJob), then...)...)
	if job := r.Plan.Job; job == nil {
		r.Plan.Job = &model.Job{Subject: subject, Before: now, OlderTasks: tasks}
		if err := r.Ledger.Checkpoint(ctx); err != nil {
			return done, err
		}
	} else if job.Task = newTask(job, tasks); job.Task != "" || now != job.Before {
		return follow, nil
	} else if r.waited() < r.lateTaskTime() {
		return wait("the BMC to show whether it took a request whose answer was lost", time.Hour, time.Second, ""), nil
	} else if job.Unanswered >= maxUnanswered {
		return done, fmt.Errorf("the BMC was asked %d times and shows neither a task nor a change: %s", job.Unanswered, job.LastError)
	}

	if err := r.Ledger.Held(ctx); err != nil {
		return done, err
	}
	receipt, err := ask(machine)
	r.Plan.Progress.AskedAt = time.Time{}
	if errors.Is(err, drivers.ErrUnreachable) || (err != nil && ctx.Err() != nil) {
		r.Plan.Job.Unanswered, r.Plan.Job.LastError = r.Plan.Job.Unanswered+1, err.Error()
		return done, err
	} else if err != nil {
		r.Plan.Job = nil // it was refused, so nothing is under way
		return done, err
	}
	r.Plan.Job.Task, r.Plan.Job.NeedsReboot = receipt.Task, receipt.NeedsReboot
	return follow, nil
}

// newTask returns the newest task that was not there before the job began, or "".
func newTask(job *model.Job, tasks []string) string {
	for _, task := range slices.Backward(tasks) {
		if !slices.Contains(job.OlderTasks, task) {
			return task
		}
	}
	return ""
}

// rebootForJob restarts the machine, once in a job, and comes back to this step.
func (r *Run) rebootForJob() Result {
	r.Plan.Job.Rebooted = true
	return expand(append(rebootSequence(r.Node, r.Plan, *r.step().Task), *r.step())...)
}

func (r *Run) followJob(ctx context.Context) (Result, error) {
	job := r.Plan.Job
	if job.NeedsReboot && !job.Rebooted {
		return r.rebootForJob(), nil
	}
	machine, err := r.redfish()
	if err != nil {
		return done, err
	}
	if job.Task == "" && job.Subject != subjectSettings {
		// Some BMCs start a task and do not name it.
		tasks, err := machine.Tasks(ctx)
		if err != nil {
			return done, err
		}
		job.Task = newTask(job, tasks)
	}
	if job.Task == "" {
		return done, nil
	}
	status, err := machine.Task(ctx, job.Task)
	switch {
	case err != nil:
		return done, err
	case status.State == drivers.TaskFailed:
		return done, fmt.Errorf("the BMC's task %s failed: %s", job.Task, status.Message)
	case status.State == drivers.TaskDone:
		job.Finished = true
		return done, nil
	case status.State == drivers.TaskGone && (job.Seen || job.Rebooted || r.waited() > r.lateTaskTime()):
		return done, nil
	case status.State == drivers.TaskNeedsReboot && !job.Rebooted:
		return r.rebootForJob(), nil
	}
	job.Seen = job.Seen || status.State != drivers.TaskGone
	return wait(fmt.Sprintf("the BMC%s to finish its task %s", r.atAddress(), job.Task), r.AgentStepTimeout, jobRecheck,
		strings.TrimSpace("Look at the task on the BMC. "+status.Message)), nil
}

// confirmJob waits for the change itself, since a finished task may only have staged it.
func (r *Run) confirmJob(ctx context.Context) (Result, error) {
	job := r.Plan.Job
	machine, err := r.redfish()
	if err != nil {
		return done, err
	}
	now, err := look(ctx, machine, job.Subject)
	switch firmware := job.Subject != subjectVolumes; {
	case err != nil:
		return done, err
	case now != job.Before && now != "":
	case job.Subject != drivers.FirmwareBMC && !job.Rebooted && (job.Finished || r.waited() > r.stagingTime()):
		return r.rebootForJob(), nil
	case firmware && job.Finished && r.waited() > r.settleTime():
		r.warn("firmware_unchanged", fmt.Sprintf("The update of %s finished, and its version is still %q.", job.Subject, job.Before))
	default:
		what := fmt.Sprintf("the BMC%s to show the change of %s", r.atAddress(), job.Subject)
		return wait(what, max(r.settleTime(), r.stagingTime())+2*jobRecheck, jobRecheck, "It accepted the request. Look at its own log."), nil
	}
	if job.Subject != subjectVolumes {
		if err := r.noteFirmware(ctx, machine, job.Subject); err != nil {
			return done, err
		}
	}
	return r.endJob(ctx)
}

// stagingTime is how long to leave a machine alone whose BMC has not said that it is finished. With
// no task ever seen, it may still be fetching or flashing.
func (r *Run) stagingTime() time.Duration {
	if job := r.Plan.Job; job.Task == "" && job.Subject != subjectVolumes {
		return postFactor * r.PowerTimeout / 2
	}
	return r.lateTaskTime()
}

// settleTime is how long a change may take to show. An agent that has called has been through POST.
func (r *Run) settleTime() time.Duration {
	if r.Plan.Job.Rebooted && agentIsUp(r.Node, r.Plan, *r.step().Task) {
		return r.RetryTime
	}
	return postFactor * r.PowerTimeout
}

func (r *Run) endJob(context.Context) (Result, error) {
	r.Plan.Job = nil
	return done, nil
}
