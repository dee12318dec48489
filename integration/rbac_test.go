//go:build rbac

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// accessCase is one of Ironic's. Its conductor is a mock that fails, so 503 means that the request was authorised.
type accessCase struct {
	Path, Method string
	Headers      map[string]string
	Body         any
	Status       int            `yaml:"assert_status"`
	Lengths      map[string]int `yaml:"assert_list_length"`
	Fields       object         `yaml:"assert_dict_contains"`

	SkipReason      string `yaml:"skip_reason"`
	SelfManageNodes *bool  `yaml:"self_manage_nodes"`
	ServiceProject  bool   `yaml:"enable_service_project"`
}

// grants returns a user with the roles of the case's token, and their lines of the access file.
func (c accessCase) grants() (user, lines string) {
	headers := http.Header{}
	for name, value := range c.Headers {
		headers.Set(name, value)
	}
	project := cmp.Or(headers.Get("X-Project-Id"), "*")
	user = headers.Get("X-Roles") + "@" + project
	for role := range strings.SplitSeq(headers.Get("X-Roles"), ",") {
		lines += fmt.Sprintln(user, role, project)
	}
	return user, lines
}

func (c accessCase) whyNotReplayed() string {
	switch {
	case c.SkipReason != "":
		return "Ironic skips it"
	case c.SelfManageNodes != nil && !*c.SelfManageNodes:
		return "it turns project_admin_can_manage_own_nodes off"
	case c.ServiceProject:
		return "it turns rbac_service_role_elevated_access on"
	default:
		return ""
	}
}

func isDenial(status int) bool { return status == 403 || status == 404 }

// difference is empty if the answer is the expected one.
func (c accessCase) difference(got answer) string {
	switch {
	case c.Status == 503 && got.status < 500 && got.status != 401 && !isDenial(got.status):
		return ""
	case c.Status == 500 && got.status == 403:
		return ""
	case c.Status != got.status:
		return fmt.Sprintf("%d for %d", got.status, c.Status)
	case c.Lengths == nil && c.Fields == nil:
		return ""
	}
	var shown object
	got.into(&shown)
	var wrong []string
	for list, length := range c.Lengths {
		if items, isList := shown[list].([]any); !isList || len(items) != length {
			wrong = append(wrong, list)
		}
	}
	for field, value := range c.Fields {
		if !reflect.DeepEqual(value, shown[field]) {
			wrong = append(wrong, field)
		}
	}
	slices.Sort(wrong)
	return strings.Join(wrong, " and ")
}

// knownDifference explains the cases whose names match, if they differ in just this way.
type knownDifference struct{ names, difference, reason string }

var knownDifferences = []knownDifference{
	{"_can_set_provision_state_(clean|service)$", "400 for 409",
		"Ironic's fixture is locked by a made-up conductor; ours is not, and its state does not allow the verb"},
	{"^owner_reader_can_get_restricted_fields$", "driver_internal_info and reservation",
		"we work both fields out from a node's plan, so a fixture cannot set them"},
}

func TestIronicsAccessCases(t *testing.T) {
	folder := os.Getenv("IRONIC_RBAC_CASES")
	require.NotEmpty(t, folder, "set IRONIC_RBAC_CASES to the folder ironic/tests/unit/api of Ironic's source")
	for scope, furnish := range map[string]func(*fixture){"project": projectFixture, "system": systemFixture} {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(filepath.Join(folder, "test_rbac_"+scope+"_scoped.yaml"))
			require.NoError(t, err)
			var cases map[string]accessCase
			require.NoError(t, yaml.Unmarshal(content, &cases))
			delete(cases, "values") // It only holds the anchors.
			require.NotEmpty(t, cases)
			outcomes := replayAccessCases(startSiteFor(t, cases), cases, furnish)
			for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
				if names := outcomes[outcome]; strings.HasPrefix(outcome, "as expected") {
					t.Logf("%3d %s", len(names), outcome)
				} else {
					t.Logf("%3d %s: %s", len(names), outcome, strings.Join(names, ", "))
				}
			}
		})
	}
}

func startSiteFor(t *testing.T, cases map[string]accessCase) *site {
	grants := map[string]string{"root": "root admin *\n"}
	for _, c := range cases {
		if user, lines := c.grants(); c.whyNotReplayed() == "" {
			grants[user] = lines
		}
	}
	var accounts, lines string
	for user := range grants {
		accounts, lines = accounts+htpasswdLine(t, user, "sesame")+"\n", lines+grants[user]
	}
	s := startSite(t, "--htpasswd-file", writeFile(t, accounts), "--access-file", writeFile(t, lines),
		"--conductor-name", "one")
	s.user, s.password = "root", "sesame"
	return s
}

// replayAccessCases returns the cases' names by their outcome.
func replayAccessCases(s *site, cases map[string]accessCase, furnish func(*fixture)) map[string][]string {
	outcomes := map[string][]string{}
	var f *fixture
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		if why := c.whyNotReplayed(); why != "" {
			outcomes["not replayed, as "+why] = append(outcomes["not replayed, as "+why], name)
			continue
		}
		if f == nil {
			f = emptied(s)
			furnish(f)
		}
		got := f.replay(&c)
		if c.Method != "get" && got.status < 400 {
			f = nil
		}
		if isDenial(c.Status) || c.Status == 500 {
			assert.True(s.t, isDenial(got.status), "%s is not denied: %d %s", name, got.status, got.body)
		}
		outcome := fmt.Sprint("as expected: ", c.Status)
		if difference := c.difference(got); difference != "" {
			known := slices.IndexFunc(knownDifferences, func(k knownDifference) bool {
				return k.difference == difference && regexp.MustCompile(k.names).MatchString(name)
			})
			if !assert.GreaterOrEqual(s.t, known, 0, "%s: %s: %s %s: %.300s", name, difference, c.Method, c.Path, got.body) {
				continue
			}
			outcome = fmt.Sprintf("differ (%s), as %s", difference, knownDifferences[known].reason)
		}
		outcomes[outcome] = append(outcomes[outcome], name)
	}
	return outcomes
}

// replay first fills the fixture's idents into the case.
func (f *fixture) replay(c *accessCase) answer {
	pairs := []string{
		`"driver":"fake-driverz"`, `"driver":"fake-hardware"`, `"driver":"fake"`, `"driver":"fake-hardware"`,
		"{ind_component}/{ind_ident}", "led@system?state=ON", // Ironic's framework takes the last segment for the state.
	}
	for name, value := range f.idents {
		pairs = append(pairs, "{"+name+"}", value)
	}
	encoded, err := json.Marshal(c)
	require.NoError(f.t, err)
	*c = accessCase{}
	require.NoError(f.t, json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(encoded))), c))
	caller := *f.client
	caller.user, _ = c.grants()
	got, err := caller.try(strings.ToUpper(c.Method), c.Path, c.Body)
	require.NoError(f.t, err)
	return got
}
