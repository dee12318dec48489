package drivers

import (
	"context"
)

// Receipt is a BMC's answer to a request that it may carry out later.
//
// A request that returns a Receipt is not safe to repeat. If it fails with ErrUnreachable, or its
// answer is lost in a crash, it may have been accepted: look at the machine, and compare Tasks
// with the list saved before the request. After ErrBusy it was not accepted.
type Receipt struct {
	// Task is empty if the BMC named none: then only the result itself tells.
	Task string `json:"task,omitempty"`
	// NeedsReboot means that the change is known to wait for the next boot. When false, the task
	// may still turn out to.
	NeedsReboot bool `json:"needs_reboot,omitempty"`
}

// TaskState is how far a BMC has got with a request.
type TaskState string

// TaskGone proves nothing: Dell shows a new task late, and many BMCs drop finished ones. TaskDone
// may mean merely staged. So check the result itself after either. TaskStarting is a task that shows
// no work yet. One that stays so may be waiting for the machine to be switched on or rebooted.
const (
	TaskStarting    TaskState = "starting"
	TaskRunning     TaskState = "running"
	TaskNeedsReboot TaskState = "waiting for a reboot"
	TaskDone        TaskState = "done"
	TaskFailed      TaskState = "failed"
	TaskGone        TaskState = "gone"
)

// TaskStatus is one look at a task.
type TaskStatus struct {
	State TaskState
	// Message is the BMC's own words, fit to show.
	Message string
	// Progress differs whenever the task has moved. It is only for comparing.
	Progress string
}

// TaskService follows what a BMC does in the background.
type TaskService interface {
	// Tasks lists the tasks that the BMC holds, finished ones and other clients' too. It is empty
	// for a BMC with no task service.
	Tasks(ctx context.Context) ([]string, error)
	// Task takes a Receipt's task or one from Tasks. A state that is not known counts as running.
	// A task that failed or is gone is no error. Some BMCs show TaskNeedsReboot until the boot is
	// well under way, so it is no reason to reboot a second time.
	Task(ctx context.Context, task string) (TaskStatus, error)
}
