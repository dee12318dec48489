package explain

import (
	"time"

	"unironic/db/model"
)

// Explanation is all that is said of one node.
type Explanation struct {
	Now time.Time `json:"now"`
	Summary
	Deleted     bool        `json:"deleted"`
	TargetState model.State `json:"target_provision_state,omitempty"`
	Owner       string      `json:"owner,omitempty"`
	Lessee      string      `json:"lessee,omitempty"`
	Protected   bool        `json:"protected,omitempty"`
	// Cause is the reason for the state, or for the deletion.
	Cause Event `json:"cause"`
	// Request is what a client last asked for. It is left out if it is the same event as Cause.
	Request          *Event `json:"request,omitempty"`
	MaintenanceCause *Event `json:"maintenance_cause,omitempty"`
	LastError        string `json:"last_error,omitempty"`
	// Warnings are the latest since the last provision verb, oldest first.
	Warnings  []Event    `json:"warnings,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
	Work      *Work      `json:"work,omitempty"`
	Boot      *Boot      `json:"boot,omitempty"`
	AgentLogs []AgentLog `json:"agent_logs,omitempty"`
	Title     string     `json:"problem_title,omitempty"`
	Advice    string     `json:"advice,omitempty"`
	WaysOut   []Way      `json:"ways_out,omitempty"`
	// Console and Recordings are only for a caller who may open the console. The oldest recording is first.
	Console    *Console    `json:"console,omitempty"`
	Recordings []Recording `json:"recordings,omitempty"`
	// LiveConsole is the path of the console's WebSocket, for a caller who may open it.
	LiveConsole string `json:"live_console,omitempty"`
	// HealthReport is set while the BMC reports bad health.
	HealthReport *Health      `json:"health_report,omitempty"`
	HardwareLog  *HardwareLog `json:"hardware_log,omitempty"`
	// Timeline and History are oldest first.
	Timeline []StepRun `json:"timeline,omitempty"`
	History  []Event   `json:"history,omitempty"`
	// HistoryIsCut means that /unironic/history may have older events.
	HistoryIsCut bool `json:"history_is_cut,omitempty"`
}

// Summary is a node as the fleet shows it.
type Summary struct {
	model.NodeName
	Driver         string      `json:"driver,omitempty"`
	ConductorGroup string      `json:"conductor_group,omitempty"`
	ResourceClass  string      `json:"resource_class,omitempty"`
	State          model.State `json:"provision_state"`
	Since          time.Time   `json:"since"`
	Power          model.Power `json:"power_state,omitempty"`
	Maintenance    bool        `json:"maintenance,omitempty"`
	Fault          model.Fault `json:"fault,omitempty"`
	// Health is Warning or Critical, by the system's own verdict or by that on its parts.
	Health   string   `json:"health,omitempty"`
	Category Category `json:"category"`
	// Problem is set if the node needs attention.
	Problem Problem `json:"problem,omitempty"`
}

// Event is a reason, with when and by whom.
type Event struct {
	// At is unknown for a cause that the history no longer reaches.
	At       time.Time      `json:"at,omitzero"`
	Code     string         `json:"code"`
	Severity model.Severity `json:"severity"`
	// Change is what the event did, such as "deploying -> active".
	Change    string `json:"change,omitempty"`
	Text      string `json:"text"`
	By        string `json:"by"`
	RequestID string `json:"request_id,omitempty"`
}

// Work is a plan under way.
type Work struct {
	Operation model.Operation `json:"operation"`
	Purpose   string          `json:"purpose"`
	Steps     []Step          `json:"steps"`
	// Done counts the steps before the current one. Steps may yet be replaced by several.
	Done      int       `json:"done"`
	StepSince time.Time `json:"step_since,omitzero"`
	// Conductor is empty while the plan waits.
	Conductor  string    `json:"conductor,omitempty"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	Deadline   time.Time `json:"deadline,omitzero"`
	// Stalled means that no conductor is there to go on with it.
	Stalled bool `json:"stalled,omitempty"`
	// Failure is set while the steps are those of the clean-up after it.
	Failure string `json:"failure,omitempty"`
}

// Step is one unit of a plan.
type Step struct {
	Name string `json:"name"`
	// Requested is the clean, deploy or service step that it is a part of.
	Requested string `json:"task,omitempty"`
}

// StepRun is a step that has ended, or the current one, whose outcome is "running" or "stalled".
type StepRun struct {
	Step
	Operation string    `json:"operation"`
	RequestID string    `json:"request_id,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Outcome   string    `json:"outcome"`
}

// Boot is how far the machine has got with what it was given.
type Boot struct {
	Milestones    []model.Milestone `json:"milestones,omitempty"`
	AgentVersion  string            `json:"agent_version,omitempty"`
	LastHeartbeat *time.Time        `json:"last_heartbeat,omitempty"`
}

// AgentLog is an archive kept from a failed run.
type AgentLog struct {
	ID        int64     `json:"id"`
	At        time.Time `json:"at"`
	Operation string    `json:"operation"`
	Size      int64     `json:"size"`
	// Path is where the API serves it, for a caller who may download it.
	Path string `json:"path,omitempty"`
}

// Way is one thing that can be done, with commands for a POSIX shell that do it in order.
type Way struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
	// Action is set if the caller may take the way, and it needs no value that only they know.
	Action *Action `json:"action,omitempty"`
}

// Attention is the nodes that need it, the gravest problem first.
type Attention struct {
	Now    time.Time `json:"now"`
	Nodes  int       `json:"nodes"`
	Groups []Group   `json:"groups"`
}

// Group is the nodes that have one problem.
type Group struct {
	Problem Problem `json:"problem"`
	Title   string  `json:"title"`
	Advice  string  `json:"advice"`
	Count   int     `json:"count"`
	// Nodes are the first few, those longest in their state first.
	Nodes []Case `json:"nodes"`
}

// Case is one node of a Group, with the words that put it there.
type Case struct {
	Summary
	Text string `json:"text,omitempty"`
}

// Fleet is every node.
type Fleet struct {
	Now   time.Time `json:"now"`
	Nodes []Summary `json:"nodes"`
}
