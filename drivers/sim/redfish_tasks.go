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
	taskStarting  = "Starting"
	taskRunning   = "Running"
	taskCancelled = "Cancelled"
	taskCompleted = "Completed"
	taskException = "Exception"
)

var (
	errCompletedWithErrors = errors.New("the job completed with errors")
	errJobDeleted          = errors.New("the job was deleted")
)

// Task is a BMC's record of an operation that takes time.
type Task struct {
	ID    string
	Name  string
	State string // as in Redfish: New, Pending, Starting, Running, Completed, Exception or Cancelled
	Error string // why it had no effect
}

// taskWait is the event that a suspended task waits for.
type taskWait int

const (
	noWait taskWait = iota
	startsInPOST
	startsAfterPOST
	endsInPOST
)

// task is guarded by m.mu.
type task struct {
	Task
	created   time.Time
	duration  time.Duration     // from its start until its work
	work      func(*task) error // called with m.mu held, which it may release for a while; may set wait
	cleanUp   func()            // if set, called at the end, whatever that is
	wait      taskWait
	needsHost bool // runs only while the host is past POST
	deleted   bool
	jobType   string // in Dell's job queue, if it has a name for it
	ended     chan struct{}
}

func (t *task) isOver() bool {
	return t.State == taskCompleted || t.State == taskException || t.State == taskCancelled
}

func (t *task) end(err error) {
	if t.isOver() {
		return
	}
	switch {
	case errors.Is(err, errJobDeleted):
		t.State = taskCancelled
	case err == nil || errors.Is(err, errCompletedWithErrors):
		t.State = taskCompleted
	default:
		t.State = taskException
	}
	if t.wait = noWait; err != nil {
		t.Error = err.Error()
	}
	if t.cleanUp != nil {
		t.cleanUp()
	}
	close(t.ended)
}

// runTasks works through tasks in order.
func (m *Machine) runTasks(tasks ...*task) {
	m.rack.spawn(func() {
		ctx := m.rack.ctx
		for _, t := range tasks {
			var duration time.Duration
			m.during(ctx, func() {
				if duration = t.duration; t.State == taskNew {
					t.State = taskRunning
				}
			})
			pause(ctx, duration)
			m.hangWhile(ctx, func(f Faults) bool { return f.TaskHangs })
			m.during(ctx, func() { m.perform(t) })
		}
	})
}

// The methods below need m.mu held.

func (m *Machine) perform(t *task) {
	switch {
	case t.isOver():
	case t.needsHost && !m.pastPOST:
		t.State, t.wait = taskNew, startsAfterPOST
	case m.faults.TaskError != "":
		t.end(errors.New(m.faults.TaskError))
	case m.has(TaskCompletesWithErrors):
		t.end(errCompletedWithErrors)
	default:
		if err := t.work(t); t.wait == noWait {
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

func (m *Machine) newTask(name string, work func(*task) error) *task {
	t := &task{
		Task:    Task{ID: strconv.Itoa(len(m.tasks) + 1), Name: name, State: taskNew},
		created: time.Now(), duration: m.rack.config.TaskTime, work: work, ended: make(chan struct{}),
	}
	m.tasks = append(m.tasks, t)
	return t
}

// startTask answers a request with a task, which starts now or when the host allows.
func (m *Machine) startTask(t *task, applyTime string) reply {
	switch {
	case applyTime == applyOnReset:
		t.State, t.wait = taskPending, startsInPOST
	case t.needsHost && !m.pastPOST:
		t.wait = startsAfterPOST
	default:
		m.runTasks(t)
	}
	return t.monitor()
}

// resumeTasks starts the tasks that have waited for this moment, and returns them.
func (m *Machine) resumeTasks(moment taskWait) (started []*task) {
	for _, t := range m.tasks {
		if t.wait == moment {
			t.State, t.wait, started = taskRunning, noWait, append(started, t)
		}
	}
	if started != nil {
		m.runTasks(started...)
	}
	return started
}

func (m *Machine) endTasksAtPOST() {
	for _, t := range m.tasks {
		if t.wait == endsInPOST {
			t.end(nil)
		}
	}
}

func (m *Machine) shows(t *task) bool {
	early := m.has(NewTaskNotFound) && time.Since(t.created) < m.rack.config.Lag
	return !early && !t.deleted && (!m.has(TasksVanish) || !t.isOver())
}

// taskAt returns the task whose id follows home in the path, if the BMC shows it.
func (m *Machine) taskAt(path, home string) *task {
	id, found := strings.CutPrefix(path, home+"/")
	if i := slices.IndexFunc(m.tasks, func(t *task) bool { return t.ID == id }); found && i >= 0 &&
		m.shows(m.tasks[i]) {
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
	case t.wait == startsInPOST || t.wait == endsInPOST:
		id, message = "TaskPaused", "The task is scheduled, and goes on at the next reboot."
	}
	return object{
		"@odata.id": tasksPath + "/" + t.ID, "@odata.type": "#Task.v1_5_1.Task", "Id": t.ID, "Name": t.Name,
		"TaskState": t.State, "TaskStatus": health, "PercentComplete": percent,
		"TaskMonitor": monitorsPath + "/" + t.ID,
		"StartTime":   t.created.UTC().Format(time.RFC3339),
		"Messages":    []object{{"MessageId": "TaskEvent.1.0." + id, "Message": message, "Severity": health}},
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
	return reply{
		status: http.StatusAccepted, header: map[string]string{"Location": monitorsPath + "/" + t.ID},
		body: t.resource(),
	}
}

func applyTimeSupport(times ...string) object {
	return object{"@odata.type": "#Settings.v1_3_5.OperationApplyTimeSupport", "SupportedValues": times}
}
