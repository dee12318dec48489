package redfish

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"unironic/drivers"
)

// Message ids, without their registry, by which an unfinished task asks for a reboot.
var awaitsReboot = []string{"AwaitToActivate", "AwaitToUpdate", "ResetRequired", "SystemResetRequired"}

// The first is iDRAC's.
var rebootWords = regexp.MustCompile(`(?i)^task successfully scheduled|(next|waiting for( an?| the)?)( system| server| host)? (reboot|reset|restart)`)

type message struct {
	ID                        string `json:"MessageId"`
	Message                   string
	MessageArgs               []any
	RelatedProperties         []string
	Severity, MessageSeverity string
}

func (m message) name() string { return m.ID[strings.LastIndex(m.ID, ".")+1:] }

func (m message) severity() string { return cmp.Or(m.MessageSeverity, m.Severity) }

// words falls back on the arguments, since iLO sends no sentence.
func (m message) words() string {
	words := []string{m.ID, m.Message}
	if m.Message == "" {
		words = append(words, messages(m.MessageArgs)...)
	}
	return strings.Join(strings.Fields(strings.Join(append(words, m.RelatedProperties...), " ")), " ")
}

// dellJob is the state of a job, which Dell shows inside a task or in place of one.
type dellJob struct{ JobState, JobType, Message string }

type task struct {
	dellJob
	Self                  link `json:"@odata.id"`
	TaskState, TaskStatus string
	Messages              []message
	Oem                   struct{ Dell dellJob }
}

// receipt prefers the task to its monitor: Lenovo drops a finished task when its monitor is read.
func receipt(got *answer, needsReboot bool) drivers.Receipt {
	var body task
	_ = decode(got, &body) // Most answers have no body.
	location := localLink(got.header.Get("Location"))
	lower := strings.ToLower(string(location))
	result := drivers.Receipt{NeedsReboot: needsReboot}
	switch {
	case body.Self != "" && (body.TaskState != "" || strings.Contains(strings.ToLower(string(body.Self)), "/tasks/")):
		result.Task = string(localLink(string(body.Self)))
	case got.status == http.StatusAccepted, strings.Contains(lower, "/task"), strings.Contains(lower, "/jobs/"):
		result.Task = string(location)
	}
	return result
}

// Tasks lists the task service's tasks.
func (m *Machine) Tasks(ctx context.Context) ([]string, error) {
	return run(ctx, m, "list the tasks", func(c *call) ([]string, error) {
		root, err := c.service.serviceRoot(ctx)
		if err != nil {
			return nil, err
		}
		var service struct{ Tasks link }
		if _, err := c.optional(ctx, root.Tasks, &service); err != nil {
			return nil, err
		}
		members, err := c.optionalMembers(ctx, service.Tasks)
		var tasks []string
		for _, member := range members {
			tasks = append(tasks, string(member))
		}
		return tasks, err
	})
}

// Task reads a task, a task monitor or a Dell job.
func (m *Machine) Task(ctx context.Context, from string) (drivers.TaskStatus, error) {
	return run(ctx, m, "read a task", func(c *call) (drivers.TaskStatus, error) {
		if from == "" {
			return drivers.TaskStatus{State: drivers.TaskGone}, nil
		}
		// iDRAC10 names a monitor that ends with the job, while the task of the same id stays.
		from = strings.Replace(from, "/TaskMonitors/JID_", "/Tasks/JID_", 1)
		got, err := c.service.send(ctx, request{method: http.MethodGet, link: from}, nil)
		switch r := refused(err); {
		case notFound(err):
			return drivers.TaskStatus{State: drivers.TaskGone}, nil
		case r != nil && r.kind == nil && r.status >= http.StatusBadRequest: // A monitor ends with the request's own answer.
			return drivers.TaskStatus{State: drivers.TaskFailed, Message: r.text}, nil
		case err != nil:
			return drivers.TaskStatus{}, err
		}
		var body task
		// A web page in place of the task must not pass for success.
		if err := decode(got, &body); err != nil && len(got.body) > 0 && got.status != http.StatusAccepted {
			return drivers.TaskStatus{}, err
		}
		return drivers.TaskStatus{State: body.state(got.status), Message: quote(body.words(), c.service.secrets())}, nil
	})
}

func (t *task) job() dellJob { return cmp.Or(t.Oem.Dell, t.dellJob) }

// words keeps the last messages, which say how the task ended.
func (t *task) words() string {
	var words []string
	for _, m := range t.Messages[max(0, len(t.Messages)-maxMessages):] {
		words = append(words, m.words())
	}
	return cmp.Or(strings.Join(words, "; "), t.job().Message, t.TaskState, t.job().JobState)
}

func (t *task) state(httpStatus int) drivers.TaskState {
	job := t.job()
	switch state := cmp.Or(t.TaskState, job.JobState); {
	case slices.Contains([]string{"Exception", "Killed", "Cancelled"}, state),
		slices.Contains([]string{"Failed", "CompletedWithErrors", "RebootFailed"}, job.JobState):
		return drivers.TaskFailed
	case state == "Completed" && t.hasErrors():
		return drivers.TaskFailed
	case state == "Completed", state == "" && httpStatus != http.StatusAccepted:
		return drivers.TaskDone
	case t.awaitsReboot():
		return drivers.TaskNeedsReboot
	}
	return drivers.TaskRunning
}

func (t *task) hasErrors() bool {
	return t.TaskStatus == "Critical" || slices.ContainsFunc(t.Messages, func(m message) bool {
		return m.severity() == "Critical" || strings.Contains(strings.ToLower(m.Message), "completed with error")
	})
}

// awaitsReboot wants a clear sign, because a reboot in the middle of a flash can ruin a board.
func (t *task) awaitsReboot() bool {
	if job := t.job(); job.JobState != "" {
		return (job.JobState == "Scheduled" || job.JobState == "RebootPending") && !strings.HasPrefix(job.JobType, "RealTime")
	}
	if len(t.Messages) == 0 {
		return false
	}
	last := t.Messages[len(t.Messages)-1]
	idle := t.TaskState != "Running" || last.name() == "TaskPaused"
	return slices.Contains(awaitsReboot, last.name()) || (idle && rebootWords.MatchString(last.Message))
}
