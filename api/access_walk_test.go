package api_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/db/dbtest"
	"unironic/db/model"
)

// probe is a request that reaches for something marked.
type probe struct {
	method, path, body string
	// route is the pattern in the description. refused means that no other project may get anything but a refusal.
	route   string
	refused bool
}

var identInPath = regexp.MustCompile(`([\w-]+)/\{\w+\}`)

// probes has each operation of the description, with each planted item in its path and in each of its filters.
func (s *markedSite) probes() (probes []probe) {
	described := apitest.Description(s.T).Paths.Map()
	for _, route := range slices.Sorted(maps.Keys(described)) {
		for method, operation := range described[route].Operations() {
			isOpen := operation.Security != nil
			paths := s.fill(strings.NewReplacer("heartbeat/{node}", "heartbeat/"+s.idents["nodes"][0],
				"console/{node}", "console/"+s.idents["nodes"][0]).Replace(route))
			for _, path := range paths {
				for _, body := range s.bodiesFor(method, route) {
					probes = append(probes, probe{method, path, body, route,
						!isOpen && (anyMark.MatchString(path) || method != http.MethodGet)})
				}
			}
			for _, parameter := range operation.Parameters {
				if name := parameter.Value.Name; parameter.Value.In == "query" && method == http.MethodGet {
					for _, value := range s.filterValues(route, name) {
						probes = append(probes, probe{method, paths[0] + "?" + name + "=" + value, "", route, false})
					}
				}
			}
		}
	}
	return probes
}

func (s *markedSite) fill(pattern string) (paths []string) {
	found := identInPath.FindStringSubmatch(pattern)
	if found == nil {
		return []string{pattern}
	}
	require.NotEmpty(s.T, s.idents[found[1]], "plant something for %s", pattern)
	for _, ident := range s.idents[found[1]] {
		paths = append(paths, s.fill(strings.Replace(pattern, found[0], found[1]+"/"+ident, 1))...)
	}
	return paths
}

func (s *markedSite) filterValues(route, name string) []string {
	if strings.Contains(route, "{") && name != "detail" && name != "raw" { // The path is refused before any filter counts.
		return nil
	}
	node := s.idents["nodes"][:1]
	words := strings.Split(strings.TrimSuffix(route, "/detail"), "/")
	return map[string][]string{
		"marker": s.idents[words[len(words)-1]], "node": s.idents["nodes"], "node_uuid": node, "parent_node": node,
		"uuids": node, "chassis_uuid": s.idents["chassis"], "portgroup": s.idents["portgroups"],
		"instance_uuid": s.idents["allocations"][:1], "instance_name": {"marked-instance"},
		"owner": {markedOwner}, "lessee": {markedLessee}, "project": {markedOwner, markedLessee},
		"address": {"52:54:00:00:00:01"}, "addresses": {"52:54:00:00:00:01"}, "conductor": {"conductor-a"},
		"serial": {"marked-internal"}, "since": {"2020-01-01"}, "until": {"2999-01-01"},
		"shard": {"marked"}, "resource_class": {"marked"}, "description_contains": {"marked"},
		"detail": {"true"}, "include_children": {"true"}, "maintenance": {"true"}, "raw": {"true"},
		"q": {"marked", "vendor%3Dmarked", "marked&deleted=true", "cpus%3D1&unknown=true"}, "sort": {"cpu_model&limit=1"},
		"limit": {"1"}, "sort_dir": {"desc"}, "after": {"0"},
	}[name]
}

// bodiesFor returns bodies that a system administrator could send. Those that create something tie it to what is marked.
func (s *markedSite) bodiesFor(method, route string) (bodies []string) {
	node := s.idents["nodes"][0]
	collection := strings.TrimPrefix(route, "/v1/")
	with := func(field string, value any) any {
		fields := apitest.GoodRequests(node)[collection]
		fields[field] = value
		return fields
	}
	values := map[string][]any{
		"states/power": {obj{"target": "power off"}}, "states/provision": {obj{"target": "deleted"}},
		"states/boot_mode": {obj{"target": "uefi"}}, "states/secure_boot": {obj{"target": true}},
		"states/console": {obj{"enabled": true}}, "management/boot_device": {obj{"boot_device": "pxe"}},
		"management/indicators/{indicator}": {obj{"state": "ON"}}, "traits": {obj{"traits": []any{}}},
		"vifs": {obj{"id": "another"}}, "vmedia": {obj{"device_type": "cdrom", "image_url": s.URL}},
	}[regexp.MustCompile(`^.*?\}/`).ReplaceAllString(route, "")]
	switch {
	case method == http.MethodGet || method == http.MethodHead || method == http.MethodDelete:
		return []string{""}
	case method == http.MethodPatch && strings.HasSuffix(route, "}") && !strings.Contains(route, "passthru"):
		values = []any{apitest.Add("/extra/written", "yes"), []any{}}
	case collection == "nodes":
		values = []any{with("owner", markedOwner), with("parent_node", node), with("chassis_uuid", s.idents["chassis"][0])}
	case route == "/unironic/enroll":
		values = []any{
			obj{"node": obj{"driver": "fake-hardware", "name": "marked-node"}},
			obj{"node": obj{"driver": "fake-hardware", "uuid": node}},
			obj{"node": obj{"driver": "fake-hardware"}, "ports": []any{obj{"address": "52:54:00:00:00:01"}}},
		}
	case collection == "allocations":
		values = []any{with("owner", markedOwner), with("node", node), with("candidate_nodes", []any{node})}
	case route == "/unironic/rollouts" || route == "/unironic/rollouts/preview":
		values = []any{obj{"runbook": "CUSTOM_MARKED", "select": "marked"}, obj{"runbook": "CUSTOM_MARKED", "uuids": []any{node}}}
	case collection == "runbooks":
		values = []any{with("owner", markedOwner), with("public", true)}
	case apitest.GoodRequests(node)[collection] != nil:
		values = []any{apitest.GoodRequests(node)[collection]}
	case values == nil:
		values = []any{obj{}}
	}
	for _, value := range values {
		bodies = append(bodies, string(rest.AppendJSON(nil, value)))
	}
	return bodies
}

// crossings reach for what is marked from a project's own node and port.
func (s *markedSite) crossings(node, port string) (probes []probe) {
	patch := func(path, field, value string) probe {
		return probe{"PATCH", path, string(rest.AppendJSON(nil, apitest.Add(field, value))), path + field, true}
	}
	node, port = "/v1/nodes/"+node, "/v1/ports/"+port
	return []probe{
		patch(node, "/parent_node", s.idents["nodes"][0]), patch(node, "/chassis_uuid", s.idents["chassis"][0]),
		patch(node, "/instance_uuid", s.idents["allocations"][0]), patch(node, "/name", "marked-node"),
		patch(node, "/owner", markedOwner), patch(port, "/node_uuid", s.idents["nodes"][0]),
		patch(port, "/portgroup_uuid", s.idents["portgroups"][0]), patch(port, "/address", "52:54:00:00:00:01"),
		{"PUT", node + "/states/provision", `{"target": "clean", "runbook": "CUSTOM_MARKED"}`, "runbook", true},
		{"GET", node + "/history/" + s.idents["history"][0], "", "event", true},
		{"GET", node + "/history?marker=" + s.idents["history"][0], "", "marker", false},
		{"GET", "/unironic/nodes/" + lastNode + "/agent-logs/1", "", "agent log", true},
		{"GET", "/unironic/nodes/" + lastNode + "/recordings/1", "", "recording", true},
	}
}

// walker sends probes as one user, past the check against the description, which would take most of the time.
type walker struct {
	t         *testing.T
	url, user string
}

func (s *markedSite) walker(t *testing.T, user string) walker {
	server := httptest.NewServer(s.Handler)
	t.Cleanup(server.Close)
	return walker{t, server.URL, user}
}

// send returns the answer with its headers. It reads an event stream as far as the last event.
func (w walker) send(p probe) (status int, answer string) {
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, p.method, w.url+p.path, strings.NewReader(p.body))
	require.NoError(w.t, err)
	request.SetBasicAuth(w.user, "sesame")
	request.Header.Set(rest.VersionHeader, "latest")
	request.Header.Set("Last-Event-ID", "0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	defer response.Body.Close()
	var text bytes.Buffer
	require.NoError(w.t, response.Header.Write(&text))
	for lines := bufio.NewReader(response.Body); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if text.WriteString(line); strings.HasPrefix(line, "data:") && strings.Contains(line, lastNode) {
			break
		}
	}
	require.NoError(w.t, ctx.Err(), "%v", p)
	return response.StatusCode, text.String()
}

var wordsOfRequest = regexp.MustCompile(`[\w-]+`)

// findings returns the answers that have a mark which the request did not have, by route.
func (w walker) findings(probes []probe, mark *regexp.Regexp, check func(probe, int, string)) map[string]string {
	found := map[string]string{}
	for _, p := range probes {
		status, answer := w.send(p)
		sent := wordsOfRequest.FindAllString(p.path+" "+p.body+" "+w.user, -1)
		if slices.ContainsFunc(wordsOfRequest.FindAllString(answer, -1), func(word string) bool {
			return mark.MatchString(word) && !slices.Contains(sent, word)
		}) {
			found[p.method+" "+p.route] = fmt.Sprint(p.path, p.body, answer)
		}
		if check != nil {
			check(p, status, answer)
		}
	}
	return found
}

// reads leaves out what would wait for the conductor to call the machine.
func reads(probes []probe) []probe {
	callsMachine := regexp.MustCompile(`/management/|/vmedia|/vendor_passthru`)
	return slices.DeleteFunc(slices.Clone(probes), func(p probe) bool {
		return p.method != http.MethodGet || callsMachine.MatchString(p.path)
	})
}

func TestAnotherProjectFindsNothingAndWritesNothing(t *testing.T) {
	t.Parallel()
	strangers := []string{"reader@green", "member@green", "manager@green", "admin@green", "service@green"}
	s := plantMarks(t, strangers...)
	probes := append(s.probes(), s.crossings(s.giveNode("green"))...)
	before := s.digest()
	absent := strings.NewReplacer("marked", "absent", "MARKED", "ABSENT", "5ec2e7", "ab5e27")
	for _, user := range strangers {
		w := s.walker(t, user)
		assert.Empty(t, w.findings(probes, anyMark, func(p probe, status int, answer string) {
			assert.Less(t, status, http.StatusInternalServerError, "%s: %v: %s", user, p, answer)
			if p.refused {
				assert.GreaterOrEqual(t, status, http.StatusBadRequest, "%s: %v: %s", user, p, answer)
			}
			if user == "admin@green" && anyMark.MatchString(p.path) {
				p.path = absent.Replace(p.path)
				want, _ := w.send(p)
				assert.Equal(t, want, status, "the status shows what exists: %v: %s", p, answer)
			}
		}), user)
		require.Equal(t, before, s.digest(), "%s has written", user)
	}
	t.Logf("%d requests for each role", len(probes))

	// The same walk must fail for one who has the rights.
	insider := s.walker(t, root)
	assert.Subset(t, slices.Collect(maps.Keys(insider.findings(reads(probes), anyMark, nil))), []string{
		"GET /v1/nodes", "GET /v1/nodes/{node}/inventory", "GET /v1/nodes/{node}/history/{id}",
		"GET /v1/ports", "GET /v1/portgroups", "GET /v1/volume/targets", "GET /v1/volume/connectors", "GET /v1/chassis",
		"GET /v1/allocations", "GET /v1/runbooks", "GET /v1/deploy_templates", "GET /v1/inspection_rules",
		"GET /v1/shards", "GET /v1/nodes/{node}/bios", "GET /v1/nodes/{node}/firmware", "GET /unironic/nodes",
		"GET /unironic/nodes/{node}", "GET /unironic/attention", "GET /unironic/history", "GET /unironic/events",
		"GET /unironic/erasures", "GET /unironic/erasures.csv",
		"GET /unironic/nodes/{node}/agent-logs/{id}", "GET /unironic/nodes/{node}/recordings/{id}",
		"GET /unironic/rollouts", "GET /unironic/rollouts/{id}",
	})
	insider.findings(slices.DeleteFunc(probes, func(p probe) bool { return p.route != "/v1/runbooks/{id}/traits" }), anyMark, nil)
	assert.NotEqual(t, before, s.digest())
}

func TestALesseeFindsNoInternalsAndANewHolderNoFormerInstance(t *testing.T) {
	t.Parallel()
	const lessee, owner, successor = "admin@" + markedLessee, "admin@" + markedOwner, "admin@green"
	s := plantMarks(t, lessee, owner, successor)
	probes := reads(s.probes())
	finds := func(user string, mark *regexp.Regexp) map[string]string {
		_, project, _ := strings.Cut(user, "@")
		s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/"+s.CreateNode(lastNode, obj{"owner": project}), nil)
		defer func() {
			require.NoError(t, dbtest.Exec(t, s.databaseURL, `UPDATE node_history SET node_name = 'past' WHERE node_name = '`+lastNode+`'`))
		}()
		return s.walker(t, user).findings(probes, mark, nil)
	}
	assert.Empty(t, finds(lessee, internalMark))
	assert.Contains(t, finds(owner, internalMark), "GET /unironic/nodes/{node}")

	// The API would ask for the allocation and the child to go first.
	require.NoError(t, dbtest.Exec(t, s.databaseURL, `UPDATE nodes SET instance_uuid = NULL, parent_node = NULL`))
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/marked-node", append(apitest.Add("/owner", "green"), apitest.Add("/lessee", nil)...))
	assert.Empty(t, finds(successor, instanceMark))
	assert.Equal(t, "marked-instance", model.Text(s.Get("/v1/nodes/marked-node").Body, "instance_name"))
}
