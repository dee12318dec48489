package sim

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	taskServicePath = rootPath + "/TaskService"
	tasksPath       = taskServicePath + "/Tasks"
	monitorsPath    = taskServicePath + "/TaskMonitors"

	operationTimeField = "@Redfish.OperationApplyTime"

	taskNew       = "New"
	taskPending   = "Pending" // starts in the next POST
	taskRunning   = "Running"
	taskCompleted = "Completed"
	taskException = "Exception"
)

var errCompletedWithErrors = errors.New("the job completed with errors")

// Task is a BMC's record of an operation that takes time.
type Task struct {
	ID    string
	Name  string
	State string // as in Redfish: New, Pending, Running, Completed or Exception
	Error string // why it had no effect
}

// task is guarded by m.mu.
type task struct {
	Task
	created    time.Time
	work       func(*task) error // called with m.mu held, which it may release for a while
	endsAtPOST bool
	ended      chan struct{}
}

func (t *task) isOver() bool { return t.State == taskCompleted || t.State == taskException }

func (t *task) end(err error) {
	if t.State = taskCompleted; err != nil {
		t.Error = err.Error()
		if !errors.Is(err, errCompletedWithErrors) {
			t.State = taskException
		}
	}
	close(t.ended)
}

// runTasks works through tasks in order.
func (m *Machine) runTasks(tasks ...*task) {
	m.rack.spawn(func() {
		ctx := m.rack.ctx
		for _, t := range tasks {
			m.during(ctx, func() { t.State = taskRunning })
			pause(ctx, m.rack.config.TaskTime)
			m.hangWhile(ctx, func(f Faults) bool { return f.TaskHangs })
			m.during(ctx, func() { m.perform(t) })
		}
	})
}

// The methods below need m.mu held.

func (m *Machine) perform(t *task) {
	switch {
	case m.faults.TaskError != "":
		t.end(errors.New(m.faults.TaskError))
	case m.has(TaskCompletesWithErrors):
		t.end(errCompletedWithErrors)
	default:
		if err := t.work(t); !t.endsAtPOST {
			t.end(err)
		}
	}
}

// unlocked lets the rest of the machine go on during something slow.
func (m *Machine) unlocked(slow func()) {
	m.mu.Unlock()
	defer m.mu.Lock()
	slow()
}

// acceptTask answers a request with a task, which starts now or in the next POST.
func (m *Machine) acceptTask(name, applyTime string, work func(*task) error) reply {
	t := &task{
		Task:    Task{ID: strconv.Itoa(len(m.tasks) + 1), Name: name, State: taskNew},
		created: time.Now(), work: work, ended: make(chan struct{}),
	}
	m.tasks = append(m.tasks, t)
	if applyTime == applyOnReset {
		t.State = taskPending
	} else {
		m.runTasks(t)
	}
	return t.monitor()
}

// resumeTasks ends the tasks that waited for this POST, and returns those that it starts.
func (m *Machine) resumeTasks() (started []*task) {
	for _, t := range m.tasks {
		if t.State == taskPending {
			t.State, started = taskRunning, append(started, t)
		} else if t.endsAtPOST && !t.isOver() {
			t.end(nil)
		}
	}
	if started != nil {
		m.runTasks(started...)
	}
	return started
}

func (m *Machine) shows(t *task) bool {
	early := m.has(NewTaskNotFound) && time.Since(t.created) < m.rack.config.Lag
	return !early && (!m.has(TasksVanish) || !t.isOver())
}

// taskAt returns the task whose id follows home in the path, if the BMC shows it.
func (m *Machine) taskAt(path, home string) *task {
	id, found := strings.CutPrefix(path, home+"/")
	if i := slices.IndexFunc(m.tasks, func(t *task) bool { return t.ID == id }); found && i >= 0 && m.shows(m.tasks[i]) {
		return m.tasks[i]
	}
	return nil
}

func (m *Machine) taskResource(path string) object {
	switch path {
	case taskServicePath:
		return object{
			"@odata.type": "#TaskService.v1_2_0.TaskService", "Id": "TaskService", "Name": "Task Service",
			"ServiceEnabled": true, "Status": healthy(), "Tasks": link(tasksPath),
		}
	case tasksPath:
		var ids []string
		for _, t := range m.tasks {
			if m.shows(t) {
				ids = append(ids, t.ID)
			}
		}
		return collection("Task", path, ids...)
	}
	if t := m.taskAt(path, tasksPath); t != nil {
		return t.resource()
	}
	return nil
}

func (t *task) resource() object {
	health, percent, id, message := HealthOK, 0, "TaskStarted", "The task has started."
	switch {
	case t.Error != "" && t.State == taskCompleted:
		health, percent, id, message = HealthCritical, 100, "TaskCompletedWarning", "Job completed with errors."
	case t.Error != "":
		health, percent, id, message = HealthCritical, 100, "TaskAborted", t.Error
	case t.isOver():
		percent, id, message = 100, "TaskCompletedOK", "The task has completed."
	case t.State == taskPending || t.endsAtPOST:
		id, message = "TaskPaused", "The task is scheduled, and goes on at the next reboot."
	}
	return object{
		"@odata.id": tasksPath + "/" + t.ID, "@odata.type": "#Task.v1_5_1.Task", "Id": t.ID, "Name": t.Name,
		"TaskState": t.State, "TaskStatus": health, "PercentComplete": percent, "TaskMonitor": monitorsPath + "/" + t.ID,
		"StartTime": t.created.UTC().Format(time.RFC3339),
		"Messages":  []object{{"MessageId": "TaskEvent.1.0." + id, "Message": message, "Severity": health}},
	}
}

// monitor answers 202 until the task is over, and then with its outcome.
func (t *task) monitor() reply {
	switch t.State {
	case taskException:
		return redfishError(http.StatusBadRequest, "TaskEvent.1.0.TaskAborted", t.Error)
	case taskCompleted:
		return reply{status: http.StatusOK, body: t.resource()}
	}
	return reply{status: http.StatusAccepted, header: map[string]string{"Location": monitorsPath + "/" + t.ID}, body: t.resource()}
}

func applyTimeSupport(times ...string) object {
	return object{"@odata.type": "#Settings.v1_3_5.OperationApplyTimeSupport", "SupportedValues": times}
}
