package redfish

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"unironic/drivers"
)

// Message ids, without their registry, by which an unfinished task asks for a reboot.
var awaitsReboot = []string{"AwaitToActivate", "AwaitToUpdate", "ResetRequired", "SystemResetRequired"}

// rebootWords match a message that asks for a reboot. The first phrase is iDRAC's.
var rebootWords = regexp.MustCompile(`(?i)^task successfully scheduled|` +
	`(next|waiting for( an?| the)?)( system| server| host)? (reboot|reset|restart)`)

// workWords match a message that shows work under way, even while the task's state is Starting or Pending.
var workWords = regexp.MustCompile(
	`(?i)downloading|transferring|verifying|installing|applying|flashing|updating|writing|importing|in progress`)

// These match the outcomes of Dell's configuration import, which iDRAC 8 reports only in a message.
var (
	nothingToDo = regexp.MustCompile(`(?i)^no (configuration )?changes`)
	failedWords = regexp.MustCompile(`(?i)^unable to|\bfailed\b|could not be|not compliant|timed out`)
)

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
type dellJob struct {
	JobState, JobType, Message string
	PercentComplete            number
}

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
	return run(ctx, m, "list the tasks", func(op *operation) ([]string, error) {
		root, err := op.service.serviceRoot(ctx)
		if err != nil {
			return nil, err
		}
		var service struct{ Tasks link }
		if _, err := op.optional(ctx, root.Tasks, &service); err != nil {
			return nil, err
		}
		members, err := op.optionalMembers(ctx, service.Tasks)
		var tasks []string
		for _, member := range members {
			tasks = append(tasks, string(member))
		}
		return tasks, err
	})
}

// Task reads a task, a task monitor or a Dell job.
func (m *Machine) Task(ctx context.Context, from string) (drivers.TaskStatus, error) {
	return run(ctx, m, "read a task", func(op *operation) (drivers.TaskStatus, error) {
		if from == "" {
			return drivers.TaskStatus{State: drivers.TaskGone}, nil
		}
		got, err := op.readTask(ctx, from)
		switch r := refused(err); {
		case err == nil && got == nil:
			return drivers.TaskStatus{State: drivers.TaskGone}, nil
		case r != nil && r.kind == nil && r.status >= http.StatusBadRequest:
			// A finished monitor gives the answer to the original request.
			return drivers.TaskStatus{State: drivers.TaskFailed, Message: r.text}, nil
		case err != nil:
			return drivers.TaskStatus{}, err
		}
		var body task
		// A web page in place of the task must not pass for success.
		if err := decode(got, &body); err != nil && len(got.body) > 0 && got.status != http.StatusAccepted {
			return drivers.TaskStatus{}, err
		}
		return drivers.TaskStatus{
			State:    body.state(got.status, isDellJob(link(from))),
			Message:  quote(body.words(), op.service.secrets()),
			Progress: body.progress(),
		}, nil
	})
}

// readTask gives no answer for a task that is gone.
func (op *operation) readTask(ctx context.Context, from string) (*answer, error) {
	// iDRAC10 names a monitor that ends with the job, while the task of the same id stays.
	from = strings.Replace(from, "/TaskMonitors/JID_", "/Tasks/JID_", 1)
	got, err := op.service.send(ctx, request{method: http.MethodGet, link: from}, nil)
	if notFound(err) && isDellJob(link(from)) {
		job, findErr := op.findDellJob(ctx, link(from))
		if findErr != nil { // This must not be mistaken for a failure of the task.
			return nil, notReady("the job queue", findErr)
		}
		if job != "" {
			got, err = op.service.send(ctx, request{method: http.MethodGet, link: string(job)}, nil)
		}
	}
	if notFound(err) {
		return nil, nil //nolint:nilnil // A task that is gone is no error.
	}
	return got, err
}

func (t *task) job() dellJob { return cmp.Or(t.Oem.Dell, t.dellJob) }

func (t *task) percent() int64 { return max(t.PercentComplete.value, t.Oem.Dell.PercentComplete.value) }

func (t *task) lastMessage() message {
	if len(t.Messages) == 0 {
		return message{Message: t.job().Message}
	}
	return t.Messages[len(t.Messages)-1]
}

// progress returns text that changes when the task advances. It hashes the messages, which may be many and may repeat
// an image's URL.
func (t *task) progress() string {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, t.TaskState, t.job(), t.Messages) // A hash takes every write.
	return fmt.Sprintf("%d%% %x", t.percent(), hash.Sum64())
}

// says reports whether the job's message or any of the task's matches.
func (t *task) says(words *regexp.Regexp) bool {
	return words.MatchString(t.job().Message) ||
		slices.ContainsFunc(t.Messages, func(m message) bool { return words.MatchString(m.Message) })
}

// words keeps the last messages, which say how the task ended.
func (t *task) words() string {
	var words []string
	for _, m := range t.Messages[max(0, len(t.Messages)-maxMessages):] {
		words = append(words, m.words())
	}
	return cmp.Or(strings.Join(words, "; "), t.job().Message, t.TaskState, t.job().JobState)
}

func (t *task) state(httpStatus int, dell bool) drivers.TaskState {
	job := t.job()
	state := cmp.Or(t.TaskState, job.JobState)
	if state == "Completed" && slices.Contains([]string{"Scheduled", "Running", "Paused"}, job.JobState) {
		state = job.JobState // The task only handed the work to the job.
	}
	failed := slices.Contains([]string{"Exception", "Killed", "Cancelled"}, state) ||
		slices.Contains([]string{"Failed", "CompletedWithErrors", "RebootFailed"}, job.JobState)
	switch {
	case (failed || state == "Completed") && dell && t.says(nothingToDo) && !t.says(failedWords):
		return drivers.TaskDone
	case failed, state == "Completed" && (t.hasErrors() || dell && job.JobState == "" && t.says(failedWords)):
		return drivers.TaskFailed
	case state == "Completed", state == "" && httpStatus != http.StatusAccepted:
		return drivers.TaskDone
	case t.awaitsReboot():
		return drivers.TaskNeedsReboot
	case slices.Contains([]string{"Starting", "Pending", "Scheduled"}, state) && !t.showsWork():
		return drivers.TaskStarting
	}
	return drivers.TaskRunning
}

func (t *task) showsWork() bool {
	idleJobs := []string{"", "New", "Scheduled", "Starting", "Pending", "Waiting", "ReadyForExecution"}
	return !slices.Contains(idleJobs, t.job().JobState) || t.percent() > 0 ||
		workWords.MatchString(t.lastMessage().words())
}

func (t *task) hasErrors() bool {
	return t.TaskStatus == "Critical" || slices.ContainsFunc(t.Messages, func(m message) bool {
		return m.severity() == "Critical" || strings.Contains(strings.ToLower(m.Message), "completed with error")
	})
}

// awaitsReboot is true only on a clear sign, because a reboot in the middle of a flash can ruin a board.
func (t *task) awaitsReboot() bool {
	job, last := t.job(), t.lastMessage()
	switch {
	case strings.HasPrefix(job.JobType, "RealTime"):
		return false
	case job.JobState == "Paused": // An import with changes that only POST can apply.
		return rebootWords.MatchString(cmp.Or(job.Message, last.Message))
	case job.JobState != "": // An import is Scheduled for a moment, and starts by itself.
		return job.JobState == "RebootPending" || (job.JobState == "Scheduled" && job.JobType != "ImportConfiguration")
	}
	idle := t.TaskState != "Running" || last.name() == "TaskPaused"
	return slices.Contains(awaitsReboot, last.name()) || (idle && rebootWords.MatchString(last.Message))
}
