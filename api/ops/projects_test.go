package ops_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
)

func TestAHandoverEndsTheFormerHoldersStreamAndConsole(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, apitest.Grant(t, "admin@*", "member@red", "member@blue", "reader@green")).By("admin@*")
	s.IdleConductor()
	s.CreateNode("n0", obj{"driver": "redfish", "driver_info": obj{"redfish_address": s.URL}})
	set := func(path string, value any) {
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n0", apitest.Add(path, value))
	}
	listenAs := func(user string) *listener {
		return listen(t, strings.Replace(s.URL, "//", "//"+strings.ReplaceAll(user, "@", "%40")+":sesame@", 1), "", "ready")
	}
	ends := func(l *listener) {
		for l.lines.Scan() {
			assert.NotContains(t, l.lines.Text(), "blue")
		}
		assert.NoError(t, l.lines.Err())
	}
	set("/owner", "red")
	set("/lessee", "green")
	red, blue, green := listenAs("member@red"), listenAs("member@blue"), listenAs("reader@green")
	_, status := handshake(t, s.URL+consolePath, apitest.As("member@blue", "sesame")...)
	assert.Equal(t, http.StatusNotFound, status)
	console, _ := handshake(t, s.URL+consolePath, apitest.As("member@red", "sesame")...)
	require.NotNil(t, console)
	name, data := green.next()
	assert.Equal(t, "changed {}", name+" "+data, "a lessee is told no more than that")

	set("/owner", "blue")
	assert.Equal(t, "Project red no longer owns the node.", red.reasons(2)[1])
	ends(red)
	last, closedWith := readToEnd(t, console)
	assert.Equal(t, websocket.StatusPolicyViolation, closedWith, last)
	assert.Equal(t, []string{"Project blue now owns the node."}, blue.reasons(1))
	set("/lessee", nil)
	ends(green)

	// Each owner keeps the history of its own time, after the node has gone too.
	uuid := s.Get("/v1/nodes/n0").Body["uuid"].(string)
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n0", nil)
	history := func(user string) []any {
		return s.By(user).Get("/unironic/history?node="+uuid).Column("history", "code")
	}
	assert.Subset(t, history("member@red"), []any{"owner_set", "console_opened", "owner_removed"})
	assert.NotContains(t, history("member@red"), "deleted")
	assert.Subset(t, history("member@blue"), []any{"owner_set", "deleted"})
	assert.NotContains(t, history("member@blue"), "console_opened")
	assert.Empty(t, history("reader@green"))
	s.By("member@blue").Get("/unironic/nodes/" + uuid)
	s.By("member@red").Expect(http.StatusNotFound, "GET", "/unironic/nodes/"+uuid, nil)
}

func TestAProjectIsNotToldWhichOtherNodeSharesItsMachine(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, apitest.Grant(t, "admin@*", "admin@red")).By("admin@*")
	s.IdleConductor()
	var theirs string
	for _, owner := range []string{"red", "blue"} {
		theirs = s.CreateNode("of-"+owner, obj{"driver": "redfish", "owner": owner, "driver_info": obj{
			"redfish_address": "https://127.0.0.1:1", "redfish_system_id": "/redfish/v1/Systems/1",
		}})
	}
	assert.Contains(t, s.Get("/unironic/nodes/of-red").Raw, "of-blue")
	for _, path := range []string{"/unironic/nodes/of-red", "/unironic/attention", "/unironic/history?node=of-red"} {
		shown := s.By("admin@red").Get(path).Raw
		assert.NotContains(t, shown, "of-blue", path)
		assert.NotContains(t, shown, theirs, path)
	}
}

func TestWhatTheCallerIsToldTheyMayDoIsWhatTheyMay(t *testing.T) {
	t.Parallel()
	users := []string{"admin@*", "member@*", "reader@*", "admin@red", "member@red", "manager@blue", "member@blue", "reader@blue"}
	s := apitest.New(t, apitest.Grant(t, users...)).By("admin@*")
	s.IdleConductor()
	for i, user := range users {
		path := "/v1/nodes/" + s.CreateNode(fmt.Sprint("n", i), obj{"owner": "red", "lessee": "blue"})
		may := s.By(user).Get("/unironic/caller").Body["may"].(obj)
		for _, try := range []struct {
			permission, method, path string
			body                     any
		}{
			{"power", "PUT", "/states/power", obj{"target": "sideways"}},
			{"provision", "PUT", "/maintenance", obj{}},
			{"traits", "PUT", "/traits/CUSTOM_A", nil},
			{"delete", "DELETE", "", nil},
		} {
			where := may[try.permission].(obj)
			told := where["everywhere"] == true || slices.Contains(where["as_owner"].([]any), "red") ||
				slices.Contains(where["as_lessee"].([]any), "blue")
			status := s.By(user).Send(try.method, path+try.path, try.body).Status
			assert.Equal(t, status != http.StatusForbidden, told, "%s, %s: %d", user, try.permission, status)
		}
	}
}
