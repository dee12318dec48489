package explain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/internal/access"
)

const unknownStep = "The cleaning failed at step plan_steps: node n has no clean step firmware.verify_checksum."

// problemOf diagnoses a failure both as the reason for a failed state and as a failed request's last event.
func problemOf(t *testing.T, failure model.Reason) Problem {
	failure.Severity = model.Failure
	failedState := Node(details(model.CleanFailed, func(d *model.NodeDetails) { d.Status.Failure = &failure }), access.Unlimited)
	failedRequest := Node(details(model.Active, func(d *model.NodeDetails) { d.Status.LastWarning = &failure }), access.Unlimited)
	assert.Equal(t, failedState.Problem, failedRequest.Problem)
	assert.NotEmpty(t, failedState.Title, failedState.Problem)
	return failedState.Problem
}

func TestAFailureWithAStoredProblemIsNeverDiagnosedByItsWords(t *testing.T) {
	texts := []string{unknownStep, "The last thing seen was nothing.", ""}
	for _, sign := range firstReleaseSigns {
		texts = append(texts, sign.words)
	}
	for _, stored := range []Problem{
		stepFailed, timeout, agentSilent, overrideIgnored, sameMachine, noRootDevice, checksum, agentFailed,
		credentials, noAnswer, deviceBusy, downloadFailed, overdue,
	} {
		for _, text := range texts {
			assert.Equal(t, stored, problemOf(t, model.Reason{Code: stored.ReasonCode(), Text: text, Problem: stored}),
				text)
		}
	}
}

func TestAFailureThatTheFirstReleaseStoredIsDiagnosedByItsWords(t *testing.T) {
	for _, test := range []struct {
		code, text string
		want       Problem
	}{
		{"step_failed", "node a (…) is the same machine, and is active", sameMachine},
		{"step_failed", "the BMC accepted the boot override, and shows another", overrideIgnored},
		{"step_failed", "the agent failed: No suitable device was found", noRootDevice},
		{"step_failed", "the agent failed: the checksum does not match", checksum},
		{"step_failed", "the agent failed: out of memory", agentFailed},
		{"step_failed", "the BMC refuses", stepFailed},
		{"timeout", "The last thing seen was the ISO being read.", agentSilent},
		{"timeout", "timeout while waiting for the checksum", timeout},
		{"no_answer", "no answer when asked for the checksum", noAnswer},
		{"aborted", "aborted at step firmware.verify_checksum", aborted},
	} {
		assert.Equal(t, test.want, problemOf(t, model.Reason{Code: test.code, Text: test.text}), test.text)
	}
}

func TestAPowerFailureIsBlamedOnTheCredentialsByItsProblemOrElseItsWords(t *testing.T) {
	for _, test := range []struct {
		stored  Problem
		text    string
		refused bool
	}{
		{credentials, "HTTP 401", true},
		{noAnswer, "a proxy says: credentials refused", false},
		{"", "credentials refused", true},
		{"", "no usable answer", false},
	} {
		node := &model.Node{MaintenanceCause: &model.Reason{Problem: test.stored}, MaintenanceReason: &test.text}
		assert.Equal(t, test.refused, pollsWereRefused(node), test.text)
	}
}
