package integration

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

var updateExplanations = flag.Bool("update-explanations", false, "rewrite testdata/explain")

// oneScreen is the most lines that an explanation may take at the usual width.
const oneScreen = 40

func (s *site) clientEnvironment() []string {
	return append(os.Environ(), "OS_AUTH_TYPE=none", "OS_ENDPOINT="+s.url, "no_proxy=*", "GORACE=atexit_sleep_ms=0")
}

// explain returns what the command prints.
func (s *site) explain(args ...string) string {
	s.t.Helper()
	command := exec.Command(binary, append([]string{"explain"}, args...)...)
	command.Env = s.clientEnvironment()
	printed, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", printed)
	assert.NotContains(s.t, string(printed), bmcPassword)
	return string(printed)
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// explains checks that explain says all the phrases, on one screen.
func (h *host) explains(phrases ...string) {
	h.t.Helper()
	printed := h.explain(h.uuid)
	assert.LessOrEqual(h.t, strings.Count(printed, "\n"), oneScreen, printed)
	for _, phrase := range phrases {
		assert.Contains(h.t, unwrapped(printed), phrase)
	}
}

func (h *host) explainsAs(golden string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		return await.Check(h.hardwareLog().Note != "It is being read.", "the hardware log is being read")
	})
	h.printsAs(golden, h.uuid)
}

var varying = []struct {
	pattern *regexp.Regexp
	standIn string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UUID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d\s+\d\d:\d\d:\d\d\s+UTC`), "TIME"},
	{regexp.MustCompile(`(\d+m)?\d+s(\s+ago)`), "AGE$2"},
	{regexp.MustCompile(`(\(in\s+|, for )\d+[dhms][\dms]*`), "${1}AGE"},
	{regexp.MustCompile(`(127\.0\.0\.1|localhost):\d+`), "$1:PORT"},
	{regexp.MustCompile(`(conductor\s+)[^\s,]+(,\s+(step|AGE))`), "${1}NAME$2"},
	// A conductor holds a waiting plan for a moment at each look.
	{regexp.MustCompile(`(?s), on conductor \S+(.*[wW]aiting\s+for)`), "$1"},
	// A short wait may end without a look at the boot's progress.
	{regexp.MustCompile(`\s+The\s+BMC\s+(last\s+showed|shows\s+that\s+POST)[^.]+\.`), ""},
	{regexp.MustCompile(`;\s+the\s+BMC\s+showed[^(]+\(AGE\s+ago\)`), ""},
	{regexp.MustCompile(`\b(sim-)\d+`), "${1}N"},
}

// printsAs compares with testdata/explain. Lines may break elsewhere, since what varies has no fixed length.
func (s *site) printsAs(golden string, args ...string) {
	s.t.Helper()
	printed := s.explain(args...)
	assert.LessOrEqual(s.t, strings.Count(printed, "\n"), oneScreen, printed)
	for _, v := range varying {
		printed = v.pattern.ReplaceAllString(printed, v.standIn)
	}
	path := filepath.Join("testdata", "explain", golden+".txt")
	if *updateExplanations {
		require.NoError(s.t, os.WriteFile(path, []byte(printed), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(s.t, err)
	if unwrapped(string(want)) != unwrapped(printed) {
		assert.Equal(s.t, string(want), printed, "if this is right, run with -update-explanations")
	}
}

// takeWayOut finds the way out that begins with the given words, and runs its commands in a shell.
func (h *host) takeWayOut(way string, variables ...string) {
	h.t.Helper()
	var explanation struct {
		Ways []struct {
			Text     string
			Commands []string
		} `json:"ways_out"`
	}
	require.NoError(h.t, json.Unmarshal([]byte(h.explain("--json", h.uuid)), &explanation))
	for _, offered := range explanation.Ways {
		if strings.HasPrefix(offered.Text, way) {
			shell := exec.Command("sh", "-ec", strings.Join(offered.Commands, "\n"))
			shell.Env = append(append(h.clientEnvironment(), "XDG_CACHE_HOME="+h.t.TempDir(),
				"PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH")), variables...)
			printed, err := shell.CombinedOutput()
			require.NoError(h.t, err, "%q (baremetal is in python3-ironicclient): %s", offered.Commands, printed)
			return
		}
	}
	h.t.Fatalf("no way %q among %+v", way, explanation.Ways)
}
