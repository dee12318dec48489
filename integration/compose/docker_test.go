//go:build compose

package compose

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience     = 5 * time.Minute
	pollInterval = 500 * time.Millisecond
)

var image = cmp.Or(os.Getenv("UNIRONIC_IMAGE"), "unironic:dev")

func uniqueName() string { return "unironic-test-" + strings.ToLower(rand.Text()[:8]) }

// try runs a program in the repository's root, and returns what it printed.
func try(env []string, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = "../..", append(os.Environ(), env...)
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, args, err, &complaints)
	}
	return strings.TrimSpace(string(printed)), err
}

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	printed, err := try(env, program, args...)
	require.NoError(t, err)
	return printed
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, nil, "docker", args...)
}

// await runs a program until it prints what is wanted.
func await(t *testing.T, want string, env []string, program string, args ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		printed, err := try(env, program, args...)
		require.NoError(c, err)
		assert.Equal(c, want, printed)
	}, patience, pollInterval)
}
