package integration

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestAProgramWrittenForAReleaseKeepsWorking(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, old build) {
		was, now := surfaceOf(t, old), surfaceOf(t, today())
		// A reader that finds nothing would let every loss pass.
		for _, known := range []string{
			"command unironic completion bash", "command runironic", "flag unironic serve --lease-ttl takes a value",
			"flag unironic serve --log-level may be debug", "variable UNIRONIC_LEASE_TTL is read",
			"GET /v1/nodes query limit: integer", "GET /v1/nodes/{} 200 application/json.provision_state: string",
			"version 1.50 of /v1/nodes/detail has owner", "metric unironic_step_errors_total has label step",
		} {
			require.True(t, was.offers[known], "not found in the release: %s", known)
		}
		names, literals := documentedNames(t, old), today().literals(t)
		require.Subset(t, names, []string{"no_conductor", "import_stale", "OS_PASSWORD", "PROVISIONING_IP"})
		for _, name := range names {
			assert.True(t, literals[name],
				"the release had the variable or problem code %s, and today's source lacks it", name)
		}

		for _, offer := range slices.Sorted(maps.Keys(was.offers)) {
			if !now.offers[offer] {
				t.Errorf("the release had, and today lacks: %s", offer)
			}
		}
		for place, demands := range now.demands {
			for _, name := range demands {
				if earlier, existed := was.demands[place]; existed && !slices.Contains(earlier, name) {
					t.Errorf("%s now requires %s", place, name)
				}
			}
		}
		t.Logf("the release has %d offers, and today %d", len(was.offers), len(now.offers))
	})
}

// surface is what a program can rely on. An offer, such as a flag or a field, may never be withdrawn. A demand is a
// required part of a request, and none may be added.
type surface struct {
	t       *testing.T
	build   build
	offers  map[string]bool
	demands map[string][]string
}

func surfaceOf(t *testing.T, b build) *surface {
	f := &surface{t: t, build: b, offers: map[string]bool{}, demands: map[string][]string{}}
	s := newSite(t, dbtest.URL(t), sim.Config{})
	f.readCommand("unironic")
	f.readStandIns()
	f.readVariables(s)

	// A string flag accepts any value, so only its effect shows that its variable is read. The addresses and the data
	// folder stay flags, so that a binary that ignores variables cannot fall back on the default ones.
	args, variables := []string{"serve"}, []string{}
	for pair := range slices.Chunk(s.flags, 2) {
		if slices.Contains([]string{"--listen", "--boot-listen", "--data-dir"}, pair[0]) {
			args = append(args, pair...)
		} else {
			variables = append(variables, variableFor(pair[0])+"="+pair[1])
		}
	}
	serve := b.process(newProcess(t, args...), variables...).start()
	defer serve.stop()
	f.readRoutes(s)
	lists := furnish(s, s.activeHost(sim.MachineConfig{}))
	f.readMetrics(s)
	f.readVersions(s, lists)
	return f
}

func (f *surface) offer(format string, args ...any) { f.offers[fmt.Sprintf(format, args...)] = true }

func submatches(pattern, text string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
}

// help takes a command line, whose first word is the name that the binary is called by.
func (f *surface) help(line string) string {
	command := exec.Command(f.build.binary)
	command.Args = append(strings.Fields(line), "--help")
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	output, err := command.CombinedOutput()
	require.NoError(f.t, err, "%s: %s", line, output)
	return string(output)
}

const flagInHelp = `(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  `

func (f *surface) readCommand(line string) {
	help := f.help(line)
	f.offer("command %s", line)
	for _, flag := range submatches(flagInHelp, help) {
		if flag[3] == "" {
			f.offer("flag %s %s takes no value", line, flag[2])
		} else {
			f.offer("flag %s %s takes a value", line, flag[2])
		}
		if choices := strings.Split(flag[3], "|"); len(choices) > 1 {
			for _, choice := range choices {
				f.offer("flag %s %s may be %s", line, flag[2], choice)
			}
		}
		if flag[1] != "" {
			f.offer("flag %s %s is %s", line, flag[1], flag[2])
		}
	}
	_, commands, _ := strings.Cut(help, "Available Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, command := range submatches(`(?m)^  (\S+)`, commands) {
		f.readCommand(line + " " + command[1])
	}
}

// readStandIns finds the commands of metal3's ironic-image that the image links to the binary.
func (f *surface) readStandIns() {
	for _, name := range submatches(`\b(?:run|ironic-)[\w.-]+`, f.build.read(f.t, "Dockerfile")) {
		if strings.Contains(f.help(name[0]), "Usage:\n  "+name[0]) {
			f.readCommand(name[0])
		}
	}
}

func variableFor(flag string) string {
	return "UNIRONIC" + strings.ToUpper(strings.ReplaceAll(flag[1:], "-", "_"))
}

// readVariables gives nonsense to the variable of each of serve's flags, and sees which are complained of.
func (f *surface) readVariables(s *site) {
	var nonsense []string
	for _, flag := range submatches(flagInHelp, f.help("unironic serve")) {
		nonsense = append(nonsense, variableFor(flag[2])+"=?")
	}
	// The missing key stops a binary that reads no variables.
	serve := s.serve("--secret-key-file", filepath.Join(f.t.TempDir(), "missing"))
	for _, variable := range submatches(`(UNIRONIC_\w+): `, f.build.process(serve, nonsense...).refusal()) {
		f.offer("variable %s is read", variable[1])
	}
}

// documentedNames returns the problem codes, and the variables that belong to no flag. No command or route lists
// them, so they come from the manual.
func documentedNames(t *testing.T, b build) (names []string) {
	manual, literals := b.read(t, "docs/*.md"), b.literals(t)
	for _, variable := range submatches(`\b[A-Z]+(?:_+[A-Z0-9]+)+\b`, manual) {
		if literals[variable[0]] {
			names = append(names, variable[0])
		}
	}
	_, table, _ := strings.Cut(b.read(t, "docs/explain.md"), "\n| Code |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, cell := range submatches(`(?m)^\|([^|]+)`, table) {
		for _, code := range submatches("`(\\w+)`", cell[1]) {
			names = append(names, code[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readVersions notes the fields that each version of the API gives to the items of the lists.
func (f *surface) readVersions(s *site, lists []string) {
	newest := s.expect(200, "GET", "/v1", nil).header.Get("X-OpenStack-Ironic-API-Maximum-Version")
	last, err := strconv.Atoi(strings.TrimPrefix(newest, "1."))
	require.NoError(f.t, err)
	for minor := 1; minor <= last; minor++ {
		s.version = fmt.Sprintf("1.%d", minor)
		for _, path := range lists {
			got, err := s.try("GET", path, nil)
			require.NoError(f.t, err)
			if got.status != 200 {
				continue // The list is newer than this version.
			}
			var page map[string][]object
			got.into(&page)
			for _, item := range slices.Concat(slices.Collect(maps.Values(page))...) {
				for field := range item {
					f.offer("version %s of %s has %s", s.version, path, field)
				}
			}
		}
	}
}

// readMetrics needs a site that has done some work, since a metric with labels shows only once it has a sample.
func (f *surface) readMetrics(s *site) {
	scraped := string(s.expect(200, "GET", "/metrics", nil).body)
	for _, metric := range submatches(`(?m)^# TYPE (unironic_\w+) (\w+)`, scraped) {
		f.offer("metric %s is a %s", metric[1], metric[2])
	}
	for _, sample := range submatches(`(?m)^(unironic_\w+)\{(.*)\}`, scraped) {
		for _, label := range submatches(`(\w+)="[^"]*"`, sample[2]) {
			f.offer("metric %s has label %s", sample[1], label[1])
		}
	}
	for _, documented := range submatches("(?m)^\\| `(unironic_\\w+)`", f.build.read(f.t, "docs/*.md")) {
		if !strings.HasPrefix(documented[1], "unironic_sensor") { // Those have their own path.
			require.Contains(f.t, scraped, "# TYPE "+documented[1]+" ", "the site's work must bring out every metric")
		}
	}
}

// readRoutes reads the served OpenAPI description. The API's own tests check every route and answer against that.
func (f *surface) readRoutes(s *site) {
	description, err := openapi3.NewLoader().LoadFromData(s.expect(200, "GET", "/unironic/openapi.json", nil).body)
	require.NoError(f.t, err)
	placeholder := regexp.MustCompile(`\{\w+\}`)
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + placeholder.ReplaceAllString(path, "{}")
			f.offer("%s", route)
			f.demands[route] = nil
			for _, reference := range slices.Concat(item.Parameters, operation.Parameters) {
				if parameter := reference.Value; parameter.In != openapi3.ParameterInPath {
					f.readSchema(route+" "+parameter.In+" "+parameter.Name, parameter.Schema, true)
					if parameter.Required {
						f.demands[route] = append(f.demands[route], parameter.Name)
					}
				}
			}
			if body := operation.RequestBody; body != nil {
				if body.Value.Required {
					f.demands[route] = append(f.demands[route], "a body")
				}
				for kind, content := range body.Value.Content {
					f.readSchema(route+" body "+kind, content.Schema, true)
				}
			}
			for status, response := range operation.Responses.Map() {
				f.offer("%s %s", route, status)
				for kind, content := range response.Value.Content {
					f.readSchema(route+" "+status+" "+kind, content.Schema, false)
				}
			}
		}
	}
}

func (f *surface) readSchema(place string, reference *openapi3.SchemaRef, inRequest bool) {
	f.offer("%s", place)
	if reference == nil {
		return
	}
	schema := reference.Value
	for _, kind := range schema.Type.Slice() {
		f.offer("%s: %s", place, kind)
	}
	for _, value := range schema.Enum {
		f.offer("%s may be %v", place, value)
	}
	if inRequest {
		f.demands[place] = append(f.demands[place], schema.Required...)
	} else {
		for _, name := range schema.Required {
			f.offer("%s always has %s", place, name)
		}
	}
	for name, field := range schema.Properties {
		f.readSchema(place+"."+name, field, inRequest)
	}
	if schema.Items != nil {
		f.readSchema(place+"[]", schema.Items, inRequest)
	}
	if values := schema.AdditionalProperties.Schema; values != nil {
		f.readSchema(place+".*", values, inRequest)
	}
	for _, form := range slices.Concat(schema.OneOf, schema.AnyOf, schema.AllOf) {
		f.readSchema(place, form, inRequest)
	}
}
