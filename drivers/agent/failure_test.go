package agent

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailureIsKnownByTheAgentsWords(t *testing.T) {
	t.Parallel()
	for words, want := range map[string]error{
		"Error finding the disk or partition device: No suitable device was found for deployment": ErrNoRootDevice,
		"No devices could be found using the root device hints {'size': 'x'}":                     ErrNoRootDevice,
		"Error verifying image checksum: Image failed to verify against checksum.":                ErrChecksum,
		"Error downloading image: Checksum file does not contain name disk.raw":                   ErrChecksum,
		"Error performing clean step verify_checksum: input/output error":                         nil,
	} {
		err := Command{Error: words}.Failure()
		assert.EqualError(t, err, "the agent failed: "+words)
		assert.ErrorIs(t, err, ErrFailed)
		for _, kind := range []error{ErrNoRootDevice, ErrChecksum} {
			assert.Equal(t, errors.Is(kind, want), errors.Is(err, kind), "%s: %s", words, kind)
		}
	}
}
