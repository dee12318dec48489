package checker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func replayFile(t *testing.T, file string) *sim.ReplayServer {
	t.Helper()
	recording, err := sim.ReadRecording(file)
	require.NoError(t, err)
	server, err := sim.StartReplay(recording, sim.Config{Password: testPassword})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// Each recording that a user has sent is a test. CONTRIBUTING.md says how to add one.
func TestReportedRecordings(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/recordings/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertGolden(t, "recordings/"+name, check(t, replayFile(t, file).Address()).screen())
		})
	}
}

// recordAndReplay checks that the replay of a BMC gives the BMC's own screen, and returns it with the recording.
func recordAndReplay(t *testing.T, address string) (screen, recorded string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bmc.json")
	original := check(t, address, "--record", file)
	require.Contains(t, original.notes, "Recorded ")
	assert.Equal(t, original.screen(), check(t, replayFile(t, file).Address()).screen())
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return original.screen(), string(text)
}

// These find what identifies a machine in the shared recordings, without the scrubber's help.
var (
	identifyingField = regexp.MustCompile(
		`(?i)"[^"]*(?:serialnumber|servicetag|servicecode|sku|uuid|guid|durablename|hostname|macaddress)": "([^"]{7,})"`)
	identifyingText = regexp.MustCompile(`(?i)((?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}|192\.0\.2\.\d+|fe80::[0-9a-f:]+|nvidia\.com)`)
	meaningless     = regexp.MustCompile(`(?i)^(?:[0f:.-]+|(?:en|dis)abled|not ?(?:available|specified)|unknown|0123456789|` +
		`to be filled.*|default string)$`)
)

func assertScrubbed(t *testing.T, file, recorded string) {
	t.Helper()
	bare := strings.NewReplacer(":", "", "-", "", " ", "")
	recorded = bare.Replace(strings.ToLower(recorded))
	original, err := os.ReadFile(file)
	require.NoError(t, err)
	private := map[string]bool{}
	for line := range strings.Lines(string(original)) {
		// Nearly all lines are spared the patterns, which are slow under the race detector.
		lower := strings.ToLower(line)
		if slices.ContainsFunc(identifyingHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			for _, match := range append(identifyingField.FindAllStringSubmatch(line, -1),
				identifyingText.FindAllStringSubmatch(line, -1)...) {
				private[strings.TrimSpace(match[1])] = true
			}
		}
	}
	require.NotEmpty(t, private)
	for value := range private {
		if value != "" && !meaningless.MatchString(value) {
			assert.Zero(t, strings.Count(recorded, bare.Replace(strings.ToLower(value))), "%s is recorded", value)
		}
	}
}

var identifyingHints = []string{
	"serialnumber", "servicetag", "servicecode", "sku", "uid\"", "durablename", "hostname", "address\"", "192.0", "fe80", ".com",
}

func TestRecordingOfEachQuirk(t *testing.T) {
	t.Parallel()
	for _, quirks := range append(packed(allQuirks()), nil) {
		t.Run(strings.Trim(fmt.Sprint(quirks), "[]"), func(t *testing.T) {
			t.Parallel()
			machine := plainMachine(t, sim.MachineConfig{Quirks: quirks})
			_, recorded := recordAndReplay(t, machine.Address())
			for _, private := range []string{machine.Serial(), machine.UUID(), machine.MAC(), "127.0.0.1", testPassword} {
				assert.Zero(t, strings.Count(recorded, private), "%s is recorded", private)
			}
			after := machine.Snapshot()
			assert.Zero(t, after.BMCWrites+after.OpenSessions+after.FailedLogins)
		})
	}
}

func TestRecordingHoldsErrors(t *testing.T) {
	t.Parallel()
	for name, failures := range map[string]map[string]int{
		"some features":    {"/Bios": 500, "/Storage": 403, "/Sessions": 405},
		"the whole system": {"/Systems/1": 400},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			working := replayFile(t, "testdata/recordings/simulator.json")
			failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				for end, status := range failures {
					if strings.HasSuffix(r.URL.Path, end) {
						w.WriteHeader(status)
						_, _ = io.WriteString(w, `{"error": {"message": "Out of order."}}`)
						return
					}
				}
				working.ServeHTTP(w, r)
			}))
			t.Cleanup(failing.Close)
			_, recorded := recordAndReplay(t, failing.URL)
			require.Equal(t, len(failures), strings.Count(recorded, "@Unironic.Status"))
		})
	}
}

func TestRecordingIsRefused(t *testing.T) {
	t.Parallel()
	machine, folder := plainMachine(t, sim.MachineConfig{IPMI: true}), t.TempDir()
	file := filepath.Join(folder, "bmc.json")
	require.NoError(t, os.WriteFile(file, []byte("earlier"), 0o600))
	for says, args := range map[string][]string{
		"only Redfish has a tree":   {ipmiAddress(machine), file},
		"is not a plain file":       {machine.Address(), folder},
		"no such file or directory": {machine.Address(), filepath.Join(folder, "missing", "bmc.json")},
		"give the name of a file":   {machine.Address(), "-"},
	} {
		assert.ErrorContains(t, check(t, args[0], "--record", args[1]).err, says)
	}
	assert.Zero(t, machine.Snapshot().BMCRequests)

	assert.ErrorContains(t, check(t, machine.Address(), "--password", "wrong", "--record", file).err, "nothing is recorded")
	assert.Equal(t, 1, machine.Snapshot().FailedLogins)
	left, _ := filepath.Glob(filepath.Join(folder, "*")) // The pattern is well-formed.
	assert.Equal(t, []string{file}, left)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "earlier", string(text))
}
