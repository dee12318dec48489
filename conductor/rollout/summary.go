package rollout

import (
	"cmp"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

// Summary is a rollout as the API shows it.
type Summary struct {
	UUID             string             `json:"uuid"`
	State            model.RolloutState `json:"state"`
	Reason           string             `json:"reason"`
	Query            string             `json:"select"`
	Runbook          RunbookSummary     `json:"runbook"`
	Batch            int                `json:"batch"`
	MaxFailures      int                `json:"max_failures"`
	FailuresAccepted int                `json:"failures_accepted"`
	OnePer           string             `json:"one_per"`
	Owner            *string            `json:"owner"`
	StartedBy        string             `json:"started_by"`
	CreatedAt        time.Time          `json:"created_at"`
	UpdatedAt        time.Time          `json:"updated_at"`
	EndedAt          *time.Time         `json:"ended_at"`
	Counts           Counts             `json:"counts"`
	// MayControl says whether the caller may pause, resume and cancel it.
	MayControl bool `json:"may_control"`
	// Nodes is left out of lists.
	Nodes []model.Turn `json:"nodes,omitzero"`
}

type Counts struct {
	Total int `json:"total"`
	model.TurnCounts
}

// RunbookSummary has the steps' names without their arguments, which may hold secrets.
type RunbookSummary struct {
	UUID  string   `json:"uuid"`
	Name  string   `json:"name"`
	Steps []string `json:"steps"`
	// Digest is only in a preview.
	Digest string `json:"digest,omitempty"`
}

// Summarise is for a caller with the rights, who may read the rollout.
func Summarise(rollout *model.Rollout, rights access.Rights) Summary {
	return Summary{
		UUID: rollout.UUID, State: rollout.State, Reason: rollout.Reason, Query: rollout.Query,
		Runbook: summariseRunbook(&rollout.Runbook), Batch: rollout.Batch, MaxFailures: rollout.MaxFailures,
		FailuresAccepted: rollout.FailuresAccepted, OnePer: rollout.OnePer, Owner: rollout.Owner,
		StartedBy: rollout.Starter.String(), CreatedAt: rollout.CreatedAt,
		UpdatedAt: *cmp.Or(rollout.UpdatedAt, &rollout.CreatedAt), EndedAt: rollout.EndedAt,
		Counts:     Counts{rollout.Counts.Total(), rollout.Counts},
		MayControl: !rights.ReadOnly && rights.May(access.ControlRollout, rollout.Holders()),
	}
}

func summariseRunbook(runbook *model.Runbook) RunbookSummary {
	summary := RunbookSummary{UUID: runbook.UUID, Name: runbook.Name, Steps: []string{}}
	for _, step := range plan.RunbookSteps(runbook) {
		summary.Steps = append(summary.Steps, step.String())
	}
	return summary
}

// Label is how messages name a turn's node.
func Label(turn model.Turn) string { return cmp.Or(turn.Name, turn.UUID) }
