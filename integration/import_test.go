package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// runImport runs the command, which must end with the status, and returns all that it printed.
func runImport(t testing.TB, status int, variables []string, args ...string) string {
	t.Helper()
	command := exec.Command(binary, append([]string{"import"}, args...)...)
	command.Env = append([]string{"GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH")}, variables...)
	output, _ := command.CombinedOutput()
	require.Equal(t, status, command.ProcessState.ExitCode(), "%s", output)
	assert.NotContains(t, string(output), bmcPassword)
	return string(output)
}

// successor starts a new service that is to take over another site's rack.
func successor(t testing.TB, old *site, flags ...string) *site {
	s := newSite(t, dbtest.URL(t), sim.Config{}, append(flags, "--power-sync-interval", "1s")...)
	s.serve().start()
	s.rack = old.rack
	return s
}

func (h *host) at(s *site) *host { return &host{site: s, Machine: h.Machine, uuid: h.uuid} }

// furnish gives a site one of everything around an active host, and returns the lists that show it.
func furnish(s *site, active *host) (lists []string) {
	var chassis, created, group struct{ UUID string }
	s.expect(201, "POST", "/v1/chassis", object{"description": "rack 1", "extra": object{"row": 7}}).into(&chassis)
	s.expect(201, "POST", "/v1/nodes", object{
		"name": "spare", "driver": "fake-hardware", "chassis_uuid": chassis.UUID, "extra": object{"n": 1},
	}).into(&created)
	spare := created.UUID
	s.expect(200, "PATCH", "/v1/nodes/spare", []object{{"op": "add", "path": "/owner", "value": "team"}})
	s.expect(202, "PUT", "/v1/nodes/spare/maintenance", object{"reason": "A fan is broken."})
	s.expect(204, "PUT", "/v1/nodes/spare/traits", object{"traits": []string{"CUSTOM_GPU"}})
	s.expect(201, "POST", "/v1/portgroups", object{"node_uuid": spare, "name": "bond0", "mode": "802.3ad"}).into(&group)
	s.expect(201, "POST", "/v1/ports",
		object{"node_uuid": spare, "address": "52:54:00:ff:00:01", "portgroup_uuid": group.UUID, "pxe_enabled": false})
	s.expect(201, "POST", "/v1/volume/connectors",
		object{"node_uuid": spare, "type": "iqn", "connector_id": "iqn.2026-01.test:a"})
	s.expect(201, "POST", "/v1/volume/targets",
		object{"node_uuid": spare, "volume_type": "iscsi", "volume_id": "v1", "boot_index": 0})
	s.expect(201, "POST", "/v1/deploy_templates", object{
		"name":  "CUSTOM_RAID",
		"steps": []object{{"interface": "raid", "step": "apply_configuration", "args": object{}, "priority": 90}},
	})
	s.expect(201, "POST", "/v1/allocations", object{"node": active.uuid, "name": "web"})
	active.set(object{"/protected": true, "/protected_reason": "It serves the shop."})
	return []string{
		"/v1/chassis/detail", "/v1/ports/detail", "/v1/portgroups/detail", "/v1/volume/connectors?detail=true",
		"/v1/volume/targets?detail=true", "/v1/deploy_templates?detail=true", "/v1/allocations", "/v1/nodes/detail",
	}
}

// assertCopied holds every item of the lists, field by field, against its copy.
func assertCopied(t testing.TB, old, fresh *site, lists []string) {
	t.Helper()
	byUUID := func(s *site, path string) map[any]object {
		var page map[string][]object
		s.expect(200, "GET", path, nil).into(&page)
		items := map[any]object{}
		for _, list := range page {
			for _, item := range list {
				items[item["uuid"]] = item
			}
		}
		return items
	}
	for _, path := range lists {
		originals, copies := byUUID(old, path), byUUID(fresh, path)
		require.NotEmpty(t, originals, path)
		assert.Len(t, copies, len(originals), path)
		for uuid, original := range originals {
			for own := range strings.FieldsSeq(`links nodes ports portgroups states volume
				created_at updated_at conductor driver_internal_info`) {
				delete(original, own)
			}
			if instance, isNode := original["instance_info"].(object); isNode {
				delete(instance, "configdrive")
				delete(instance, "image_url")
				delete(copies[uuid]["driver_info"].(object), "unironic_awaits")
				if _, awaited := copies[uuid]["driver_info"].(object)["redfish_password"]; !awaited {
					delete(original["driver_info"].(object), "redfish_password")
				}
			}
			assert.Subset(t, copies[uuid], original, path)
		}
	}
}

// takeOver checks the end of a cut-over, when the old service is gone and the new one has the active host's password.
func takeOver(t testing.TB, active *host) {
	t.Helper()
	assert.Contains(t, active.lastEvent("imported"), "where it was active")
	assert.Contains(t, active.expect(403, "PUT", active.path("/states/provision"), object{"target": "deleted"}).fault(),
		"It serves the shop.")

	before := active.Snapshot()
	assert.Empty(t, active.power("rebooting").LastError)
	after := active.awaitRunning(sim.RunningDisk)
	assert.Equal(t, before.Boots+1, after.Boots)
	assert.Equal(t, before.Installed.ImageSHA256, after.Installed.ImageSHA256)

	active.set(object{"/protected": false})
	active.run("deleted", "available")
	assert.Empty(t, active.Snapshot().Installed.ImageSHA256, "the disk is erased")
	active.expect(404, "GET", "/v1/allocations/web", nil)
}

func TestImportFromAnotherService(t *testing.T) {
	t.Parallel()
	hash, err := bcrypt.GenerateFromPassword([]byte("pa#ss"), bcrypt.MinCost)
	require.NoError(t, err)
	old := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "24h",
		"--htpasswd-file", writeFile(t, "old:"+string(hash)))
	old.user, old.password = "old", "pa#ss"
	oldProcess := old.serve().start()
	active, free := old.activeHost(sim.MachineConfig{}), old.manageableHost(sim.MachineConfig{})
	free.run("inspect", "manageable")
	lists := append(furnish(old, active), "/v1/runbooks?detail=true", "/v1/inspection_rules?detail=true",
		"/v1/nodes/detail?parent_node="+free.uuid)
	old.expect(201, "POST", "/v1/nodes", object{"name": "child", "driver": "fake-hardware", "parent_node": free.uuid})
	old.expect(201, "POST", "/v1/allocations", object{"resource_class": "none-such"})
	old.expect(201, "POST", "/v1/runbooks",
		object{"name": "wipe", "steps": []object{{"interface": "deploy", "step": "erase_devices", "order": 1}}})
	old.expect(204, "PUT", "/v1/runbooks/wipe/traits/CUSTOM_GPU", nil)
	old.expect(201, "POST", "/v1/inspection_rules",
		object{"actions": []object{{"op": "add-trait", "args": []string{"CUSTOM_SEEN"}}}})

	fresh := successor(t, old, "--htpasswd-file", writeFile(t, fmt.Sprintf("new:%s\nviewer:%[1]s", hash)),
		"--read-only-users", "viewer")
	fresh.user, fresh.password = "new", "pa#ss"
	to, oldLogin := "new:pa#ss@"+fresh.apiAddress+"/v1/", []string{"OS_USERNAME=old", "OS_PASSWORD=pa#ss"}
	args := []string{
		"--url", to, "--from", old.url,
		"--passwords", writeFile(t, "Name;BMC password\r\n"+free.Name()+";"+bmcPassword+"\r\ngone;x\r\n"),
	}

	assert.Contains(t, runImport(t, 1, oldLogin, "--url", "viewer:pa#ss@"+fresh.apiAddress, "--from", old.url),
		"may only read")
	assert.Contains(t, runImport(t, 1, []string{"OS_USERNAME=new", "OS_PASSWORD=pa#ss"}, "--url", fresh.url,
		"--from", old.url), "--url: "+fresh.url+" answered 401",
		"the old Ironic's login is not sent to the new service")
	activeBefore, freeBefore := active.Snapshot(), free.Snapshot()
	rehearsal := runImport(t, 0, oldLogin, append(args, "--dry-run")...)
	for _, list := range lists {
		assert.NotContains(t, string(fresh.expect(200, "GET", list, nil).body), "uuid", list)
	}
	report := runImport(t, 0, oldLogin, args...)
	t.Log("\n" + report)
	assert.Equal(t, "This is a dry run: nothing was changed.\n"+report, rehearsal)
	assert.Regexp(t,
		`(?s)nodes +4 +0 +0 +0 +0\n.*match no node: 3\n.*without a password: 1\..*\n +`+active.Name()+"\n", report)
	assertCopied(t, old, fresh, lists)
	assert.JSONEq(t, string(old.expect(200, "GET", free.path("/inventory"), nil).body),
		string(fresh.expect(200, "GET", free.path("/inventory"), nil).body))
	assert.Regexp(t, `nodes +0 +0 +4 +0 +0\n`, runImport(t, 0, oldLogin, args...))

	// Only the node with a password is polled, so its polls measure the time.
	for range 3 {
		polls := free.Snapshot().BMCRequests
		free.awaitMachine(func(machine sim.Snapshot) bool { return machine.BMCRequests > polls })
	}
	assert.Equal(t, activeBefore.BMCRequests, active.Snapshot().BMCRequests, "a node without a password is not polled")
	assert.Equal(t, freeBefore.BMCWrites, free.Snapshot().BMCWrites)
	old.expect(200, "PATCH", free.path(""), []object{{"op": "add", "path": "/description", "value": "changed later"}})
	assert.Regexp(t, `nodes +0 +1 +3 +0 +0\n`, runImport(t, 0, oldLogin, args...), "polls do not count as changes")

	oldProcess.stop()
	active = active.at(fresh)
	assert.Contains(t, runImport(t, 0, nil, "--url", to, "--passwords", writeFile(t, active.uuid+": "+bmcPassword)),
		"awaited one: 1")
	info := active.DriverInfo()
	info["redfish_address"] = strings.Replace(active.Address(), "127.0.0.1", "localhost", 1)
	twin := fresh.enrol(active.Machine, object{"name": "twin", "driver_info": info})
	twin.run("manage", "manageable")
	// Only a poll of the imported node can learn that the two addresses are one. The machine is on already.
	await.Until(t, func() error {
		return await.Check(twin.power("power on").LastError != "", "the twin is not known as one")
	})
	assert.Contains(t, twin.refused("provide"), "is the same machine, and is active")
	assert.Equal(t, activeBefore.BMCWrites, active.Snapshot().BMCWrites)

	takeOver(t, active)
}

// A proxy plays an old Ironic: it claims an old version, and drops items from its pages as access rules do.
func TestImportNegotiatesAndReportsWhatItLeftOut(t *testing.T) {
	t.Parallel()
	old := startSite(t)
	for i := range 5 {
		old.expect(201, "POST", "/v1/nodes", object{"name": fmt.Sprint("fake-", i), "driver": "fake-hardware"})
	}
	busy := old.manageableHost(sim.MachineConfig{})
	busy.fault(sim.Faults{AgentNeverStarts: true})
	busy.ask("provide")
	busy.awaitState("clean wait")

	behind, err := url.Parse(old.url)
	require.NoError(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(behind)
			assert.Contains(t, []string{"latest", "1.22"}, r.In.Header.Get("X-OpenStack-Ironic-API-Version"))
			r.Out.URL.RawQuery = strings.Replace(r.In.URL.RawQuery, "limit=200", "limit=2", 1)
			if strings.HasPrefix(r.In.URL.Path, "/unironic") {
				r.Out.URL.Path = "/none"
			} else {
				assert.Equal(t, http.MethodGet, r.In.Method)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Set("X-OpenStack-Ironic-API-Maximum-Version", "1.22")
			return nil
		},
	})
	defer proxy.Close()
	fresh := successor(t, old)

	assert.Contains(t, runImport(t, 1, nil, "--url", proxy.URL, "--from", fresh.url), "--from is the old Ironic")
	assert.Contains(t, runImport(t, 1, nil, "--url", fresh.url, "--from", fresh.apiAddress+"/v1"), "the same server")
	report := runImport(t, 1, nil, "--url", fresh.url, "--from", proxy.URL)
	assert.Regexp(t,
		`(?s)API 1\.22.*nodes +5 +0 +0 +0 +1\n.*mid-operation, in state clean wait.*\n +`+busy.Name()+"\n", report)
	fresh.expect(404, "GET", busy.path(""), nil)
}

func TestImportTakesAChildWhoseParentIsGone(t *testing.T) {
	t.Parallel()
	old := startSite(t)
	old.expect(201, "POST", "/v1/nodes", object{"name": "orphan", "driver": "fake-hardware"})
	// As Ironic leaves it when the parent is deleted.
	old.sql(`ALTER TABLE nodes DROP CONSTRAINT nodes_parent_exists; UPDATE nodes SET parent_node = gen_random_uuid()`)
	fresh := successor(t, old)
	assert.Contains(t, runImport(t, 0, nil, "--url", fresh.url, "--from", old.url), "here it has no parent")
	assert.Contains(t, string(fresh.expect(200, "GET", "/v1/nodes", nil).body), "orphan")
}
