package integration

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// marker is in every planted secret, so that one search finds them all, and the rest of the match says which it is.
const marker = "Zq7x"

func planted(name string) string { return marker + name + "9" }

// awkward is a secret with the characters that end a URL's login, and a marker on both sides of them.
func awkward(name string) string { return planted(name) + `/@#?:% &"é` + planted(name) }

// signed gives a URL a login and a signature that its server ignores.
func signed(address, name string) string {
	return strings.Replace(address, "://", "://user:"+planted(name+"Login")+"@", 1) +
		"?X-Amz-Expires=60&X-Amz-Signature=" + planted(name+"Signature")
}

// echoes repeats a text as servers do: as it is, and in each of the usual encodings.
func echoes(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.Join([]string{
		text, url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text),
		strings.ReplaceAll(string(quoted), "/", `\/`), base64.StdEncoding.EncodeToString([]byte(text)),
	}, " ")
}

// echoingBMC stands before a simulated BMC. While it has something to say, it refuses each request with those words.
type echoingBMC struct {
	url    string
	says   atomic.Pointer[func(r *http.Request, body string) string]
	tokens sync.Map
}

func newEchoingBMC(t *testing.T, address string) *echoingBMC {
	target, err := url.Parse(address)
	require.NoError(t, err)
	bmc, proxy := &echoingBMC{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("X-Auth-Token"); token != "" {
			bmc.tokens.Store(token, true)
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var words string
		if says := bmc.says.Load(); says != nil {
			words = (*says)(r, string(body))
		}
		if words == "" {
			proxy.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": "Echo " + words}})
	}))
	t.Cleanup(server.Close)
	bmc.url = server.URL
	return bmc
}

func (b *echoingBMC) say(words func(r *http.Request, body string) string) { b.says.Store(&words) }

// sweep reads all that a caller who may not write can read, and searches it for secrets.
type sweep struct {
	*site
	inspectorURL, metricsURL string
	// parameters has the values for each parameter of a path. One named id goes by the part before it.
	parameters map[string][]string
	// unmarked are the secrets that the service or the BMC made.
	unmarked []string
	// answered holds the routes that have given a read-only user a 200.
	answered map[string]bool
}

var (
	base64Run     = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
	plantedSecret = regexp.MustCompile(`.{0,60}` + marker + `.{0,40}`)
	pathParameter = regexp.MustCompile(`([^/]+)/\{(\w+)\}`)
)

func (s *sweep) search(where, text string) {
	s.t.Helper()
	if strings.Contains(text, marker) {
		assert.Fail(s.t, "a secret is shown", "%s: %q", where, plantedSecret.FindAllString(text, 4))
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		for skipped := range 4 {
			decoded, _ := base64.RawStdEncoding.DecodeString(run[skipped:])
			assert.False(s.t, bytes.Contains(decoded, []byte(marker)), "%s shows %q in base64", where, decoded)
		}
	}
	for _, secret := range s.unmarked {
		assert.NotContains(s.t, text, secret, where)
	}
}

// readRoutes lists the GET routes of the API's description, which another test holds to the router.
func (s *sweep) readRoutes() []string {
	var description struct{ Paths map[string]map[string]any }
	s.expect(200, "GET", "/unironic/openapi.json", nil).into(&description)
	maps.DeleteFunc(description.Paths, func(_ string, methods map[string]any) bool { return methods["get"] == nil })
	return slices.Sorted(maps.Keys(description.Paths))
}

func (s *sweep) pathsOf(route string) (paths []string) {
	match := pathParameter.FindStringSubmatch(route)
	if match == nil {
		return []string{route}
	}
	name := match[2]
	if name == "id" {
		name = match[1]
	}
	require.NotEmpty(s.t, s.parameters[name], "give the sweep a value for %s in %s", name, route)
	for _, value := range s.parameters[name] {
		paths = append(paths, s.pathsOf(strings.Replace(route, "{"+match[2]+"}", value, 1))...)
	}
	return paths
}

func (s *sweep) as(user, address string) *client {
	caller := *s.client
	caller.user, caller.url = user, address
	return &caller
}

func (s *sweep) read(caller *client, route, path string) {
	s.t.Helper()
	got, err := caller.try("GET", path, nil)
	require.NoError(s.t, err)
	s.search(fmt.Sprintf("GET %s as %q", path, caller.user), fmt.Sprint(got.header)+string(got.body))
	s.answered[route] = s.answered[route] || got.status == 200 && caller.user != ""
}

func (s *sweep) readEverything() {
	s.t.Helper()
	nodes, routes := s.parameters["node"], s.readRoutes()
	queries := map[string]string{
		"/v1/lookup": "node_uuid=", "/v1/nodes/validate": "node=", "/unironic/history": "node=",
	}
	for _, user := range []string{"viewer", ""} {
		caller := s.as(user, s.url)
		for _, route := range slices.DeleteFunc(slices.Clone(routes), func(r string) bool { return r == "/unironic/events" }) {
			for _, path := range s.pathsOf(route) {
				s.read(caller, route, path)
				if user != "" {
					s.read(caller, route, path+"?detail=true")
				}
			}
			for _, node := range nodes {
				if query := queries[route]; query != "" {
					s.read(caller, route, route+"?"+query+node)
				}
			}
		}
		for _, route := range []string{"/v1", "/v1/introspection/{node}", "/v1/introspection/{node}/data"} {
			for _, path := range s.pathsOf(route) {
				s.read(s.as(user, s.inspectorURL), "inspector "+route, path)
			}
		}
		s.read(s.as(user, s.metricsURL), "metrics port", "/metrics")
	}
	for _, node := range nodes {
		s.search("explain", s.explainAsViewer(node))
	}
	s.search("explain of the fleet", s.explainAsViewer())
}

func (s *sweep) explainAsViewer(args ...string) string {
	command := exec.Command(binary, append([]string{"explain"}, args...)...)
	command.Env = append(s.clientEnvironment(), "OS_AUTH_TYPE=http_basic", "OS_USERNAME=viewer", "OS_PASSWORD="+s.password)
	printed, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", printed)
	return string(printed)
}

// readBootServer asks for all that can be guessed from a machine's MAC and its node's UUID.
func (s *sweep) readBootServer(h *host) {
	dashed := strings.ReplaceAll(h.MAC(), ":", "-")
	for _, path := range []string{
		"", "boot.ipxe", "grub.cfg", "pxelinux.cfg/" + dashed, "pxelinux.cfg/01-" + dashed, "grub.cfg-01-" + dashed,
		h.MAC() + ".conf", h.uuid + "/boot_iso", h.uuid + "/deploy_ramdisk", "media/", "media/" + h.uuid + "/boot.iso",
	} {
		s.read(s.as("", "http://"+s.bootAddress), "boot server", "/"+path)
	}
}

// readEventStream follows the whole history, up to the event with the words last.
func (s *sweep) readEventStream(last string) {
	response, err := s.as("viewer", s.url).send("GET", "/unironic/events?after=0", nil)
	require.NoError(s.t, err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if s.search("the event stream", lines.Text()); strings.Contains(lines.Text(), last) {
			s.answered["/unironic/events"] = true
			return
		}
	}
	s.t.Error("the event stream ended early")
}
