package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func TestOneAddressAndTheAgentsURLsAreEnoughAndEveryClientReadsTheLogin(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	// The standard ports are free on an address of our own.
	address, data := fmt.Sprintf("127.6.%d.%d", os.Getpid()/250%250, os.Getpid()%250+1), t.TempDir()
	service := newProcess(t, "serve", "--data-dir", data, "--make-admin", "--listen", address,
		"--deploy-kernel", rack.Images().Kernel.URL, "--deploy-ramdisk", rack.Images().Ramdisk.URL).start()
	assert.Contains(t, service.output.String(), `"boot":"http://`+address+`:6180"`)
	newClient(t, "http://"+address+":6385").expect(401, "GET", "/v1/nodes", nil)

	clouds := filepath.Join(data, "clouds.yaml")
	written, err := os.ReadFile(clouds)
	require.NoError(t, err)
	_, password, _ := strings.Cut(strings.TrimSpace(string(written)), "password: ")
	assert.NotContains(t, service.output.String(), password)
	info, err := os.Stat(clouds)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())

	run := func(program, cloud string, args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Env = clientEnvironment(t, "OS_CLIENT_CONFIG_FILE="+clouds, "OS_CLOUD="+cloud)
		printed, err := command.CombinedOutput()
		return string(printed), err
	}
	printed, err := run(findClient(t, "baremetal"), "unironic", "node", "create", "--driver", "ipmi", "--name", "n1")
	require.NoError(t, err, printed)
	for _, way := range [][]string{{"unironic"}, {"another", "--os-cloud", "unironic"}} {
		printed, err = run(binary, way[0], append([]string{"explain", "n1"}, way[1:]...)...)
		require.NoError(t, err, printed)
		assert.Contains(t, printed, "enroll")
	}

	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		http.Error(w, "a stranger", http.StatusTeapot)
	}))
	defer stranger.Close()
	for _, args := range [][]string{
		{"explain", "--url", stranger.URL}, {"import", "--from", stranger.URL}, {"import", "--url", stranger.URL},
		{"sim", "--machines", "1", "--enrol-at", stranger.URL},
	} {
		printed, err = run(binary, "unironic", args...)
		require.Error(t, err)
		assert.Contains(t, printed, "a stranger", args)
	}
}
