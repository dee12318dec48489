package model

import (
	"time"
)

// Progress is what the current step has done so far. It is cleared when the cursor moves.
type Progress struct {
	// StartedAt is when the step's turn came, or came again after a power action.
	StartedAt time.Time `json:"started_at,omitzero"`
	// Since is when the step began to wait; its deadline counts from here.
	Since      time.Time `json:"since,omitzero"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	Deadline   time.Time `json:"deadline,omitzero"`
	// Failures counts the retryable failures in a row, and FailingSince is the time of the first.
	FailingSince time.Time `json:"failing_since,omitzero"`
	Failures     int       `json:"failures,omitempty"`
	// AskedAt is when the hardware last accepted the step's request.
	AskedAt time.Time `json:"asked_at,omitzero"`
	// Retries counts the failed attempts of a step that has its own rule for retries, and Pause follows the last one.
	Retries int           `json:"retries,omitempty"`
	Pause   time.Duration `json:"pause,omitempty"`
	// Intent is stored before an action that must not happen twice.
	Intent *Intent `json:"intent,omitempty"`
	// Erase is set if the step erases disks.
	Erase *EraseStart `json:"erase,omitempty"`
	// Write is the step's request to the BMC, unless that was refused.
	Write *Write `json:"write,omitempty"`
	// Errand is what the step waits for from a parent or a child. ErrandsDone has the UUIDs of those that are through.
	Errand      *SentErrand `json:"errand,omitempty"`
	ErrandsDone []string    `json:"errands_done,omitempty"`
	// AwaitsRelative means that Since and Deadline are those of a wait for a busy parent or child.
	AwaitsRelative bool `json:"awaits_relative,omitempty"`
	// SawPOST means that the BMC has reported a POST under way.
	SawPOST bool `json:"saw_post,omitempty"`
	// Excused is the time that the service's own outages, up to OutagesCountedTo, have added to the step's timeouts.
	Excused          time.Duration `json:"excused,omitempty"`
	OutagesCountedTo time.Time     `json:"outages_counted_to,omitzero"`
	// OwnTroubleSince is set while attempts fail for a reason of the service's own.
	OwnTroubleSince time.Time `json:"own_trouble_since,omitzero"`
}

// Write is a request that a BMC has, or may have, accepted.
type Write struct {
	// At is when it was last heard of: sent, answered, or finished by its task.
	At       time.Time `json:"at"`
	Accepted bool      `json:"accepted,omitempty"`
	// Error is what came in place of an answer. It is empty after a crash.
	Error string `json:"error,omitempty"`
	// Ours means that Error is a shortage on the conductor's host.
	Ours bool   `json:"ours,omitempty"`
	Task string `json:"task,omitempty"`
	// TaskDecides means that nothing but the end of the task shows the change.
	TaskDecides bool `json:"task_decides,omitempty"`
}

// Intent lets a step find the receipt for its action after a crash.
type Intent struct {
	// After is the id of the agent's last command before ours.
	After string `json:"after,omitempty"`
	// Receipt is the id that the action was given, once known.
	Receipt string `json:"receipt,omitempty"`
}
