package steps

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/pxe/cache"
)

func TestEachFailureHasItsProblem(t *testing.T) {
	t.Parallel()
	agentSays := func(words string) error { return agent.Command{Error: words}.Failure() }
	for _, test := range []struct {
		err       error
		problem   model.Problem
		retryable bool
	}{
		{drivers.ErrCredentials, model.ProblemCredentials, false},
		{retryableError{drivers.ErrCredentials}, model.ProblemCredentials, true},
		{drivers.ErrPending, model.ProblemDeviceBusy, false},
		{drivers.ErrBusy, model.ProblemDeviceBusy, true},
		{drivers.ErrUnreachable, model.ProblemNoAnswer, true},
		{context.DeadlineExceeded, model.ProblemNoAnswer, true},
		{drivers.ErrUnsupported, model.ProblemStepFailed, false},
		{cache.ErrUnavailable, model.ProblemDownloadFailed, true},
		{model.ProblemChecksum.Wrap(cache.ErrUnavailable), model.ProblemDownloadFailed, true},
		{model.ProblemSameMachine.Wrap(errRefused), model.ProblemSameMachine, false},
		{agentSays("No suitable device was found"), model.ProblemNoRootDevice, false},
		{agentSays("Error verifying image checksum"), model.ProblemChecksum, false},
		{agentSays("Error performing step verify_checksum"), model.ProblemAgentFailed, false},
		{errors.New("the image checksum, the root device hints, a timeout"), model.ProblemStepFailed, false},
	} {
		err := fmt.Errorf("while working: %w", test.err)
		problem, _ := Classify(err)
		assert.Equal(t, test.problem, problem, err)
		assert.Equal(t, test.retryable, Retryable(err), err)
	}
}
