//go:build compose

package compose

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
)

const holdDatabase = "UNIRONIC_TEST_HOLD_DATABASE"

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// The test runs itself as a child, which prints its database's URL and waits for its input to end.
func TestDatabaseTestsUseAContainerThatEndsWithThem(t *testing.T) {
	if os.Getenv(holdDatabase) != "" {
		fmt.Println(dbtest.URL(t))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	// hold returns the child and its database's TCP port. Closing end lets it finish.
	hold := func(env ...string) (child *exec.Cmd, end io.Closer, port string) {
		child = exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env, child.Stderr = append(append(os.Environ(), holdDatabase+"=1"), env...), os.Stderr
		end, err := child.StdinPipe()
		require.NoError(t, err)
		printed, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		line, err := bufio.NewReader(printed).ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, line, "/test_1?")
		database, err := url.Parse(strings.TrimSpace(line))
		require.NoError(t, err)
		return child, end, database.Port()
	}
	containerAt := func(port string) string {
		require.NotEmpty(t, port, "the database is not in a container")
		for line := range strings.Lines(docker(t, "ps", "--format", "{{.ID}} {{.Ports}}")) {
			if id, ports, _ := strings.Cut(line, " "); strings.HasPrefix(ports, "127.0.0.1:"+port+"->") {
				return id
			}
		}
		require.FailNow(t, "no container publishes the port on loopback")
		return ""
	}

	child, end, port := hold()
	id := containerAt(port)
	require.NoError(t, end.Close())
	require.NoError(t, child.Wait())
	assert.Empty(t, docker(t, "ps", "--all", "--quiet", "--filter", "id="+id))

	child, _, port = hold()
	id = containerAt(port)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	await(t, "", nil, "docker", "ps", "--all", "--quiet", "--filter", "id="+id)

	// The image cannot be pulled, so dbtest falls back on the installed binaries, which listen on a Unix socket.
	child, end, port = hold("UNIRONIC_TEST_POSTGRES_IMAGE=127.0.0.1:1/postgres")
	assert.Empty(t, port)
	require.NoError(t, end.Close())
	require.NoError(t, child.Wait())
}
