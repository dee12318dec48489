package model

import (
	"time"
)

// BMCChange is stored before a BMC is asked for a change that must not be asked for twice.
type BMCChange struct {
	// Subject is what changes, and Before how it looked when we asked.
	Subject string `json:"subject"`
	Before  string `json:"before,omitempty"`
	// OlderTasks are the BMC's tasks from before, so that ours can be told after a crash.
	OlderTasks []string `json:"older_tasks,omitempty"`
	Task       string   `json:"task,omitempty"`
	// Unanswered counts the requests that failed in a way that leaves open whether the BMC took them.
	Unanswered int    `json:"unanswered,omitempty"`
	LastError  string `json:"last_error,omitempty"`
	// Seen and Finished say what has been observed of the task.
	Seen        bool `json:"seen,omitempty"`
	Finished    bool `json:"finished,omitempty"`
	NeedsReboot bool `json:"needs_reboot,omitempty"`
	Rebooted    bool `json:"rebooted,omitempty"`
	// TaskProgress is the last that the task showed, and TaskMovedAt when it first showed that.
	TaskProgress string    `json:"task_progress,omitempty"`
	TaskMovedAt  time.Time `json:"task_moved_at,omitzero"`
	// WaitSeconds is the pause that the client asked for after a firmware update.
	WaitSeconds int `json:"wait_seconds,omitempty"`
	// BMCWasAway means that the BMC failed to answer, as it does when it restarts into new firmware.
	BMCWasAway bool `json:"bmc_was_away,omitempty"`
}

// BeforePOST is compared with the present, to tell signs of a new POST from those that an earlier one left.
type BeforePOST struct {
	BootProgress string `json:"boot_progress,omitempty"`
	// Subject is how the BMC change's subject looked. TaskWaits means that its task was waiting for the reboot.
	Subject   string `json:"subject,omitempty"`
	TaskWaits bool   `json:"task_waits,omitempty"`
}

// FirmwareImage pins the bytes that were checked. It has only a URL if they were not downloaded.
type FirmwareImage struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Secret is set if the BMC fetches the image from the boot service.
	Secret string `json:"secret,omitempty"`
	// Push means that the BMC cannot fetch it, and is sent the bytes.
	Push bool `json:"push,omitempty"`
}
