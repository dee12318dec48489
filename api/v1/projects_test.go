package v1_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/db/dbtest"
	"unironic/db/model"
)

const root = "admin@*"

// newSharedSite is called by a system administrator.
func newSharedSite(t *testing.T, users ...string) *apitest.Site {
	return apitest.New(t, apitest.Grant(t, append(users, root)...)).By(root)
}

func TestListsAndPagesHaveOnlyWhatAProjectHolds(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "reader@red", "reader@red+reader@blue", "service@red")
	s.StoreNodes(12, func(i int, n *model.Node) {
		n.Name = new(fmt.Sprintf("n%02d", i))
		n.Owner, n.Lessee = []*string{new("red"), new("blue"), new("Red"), nil}[i%4], []*string{nil, nil, new("red")}[i%3]
	})
	names := func(user, query string) (names []any) {
		for path := "/v1/nodes?limit=2&" + query; path != ""; {
			page := s.By(user).Get(path)
			names, path = append(names, page.Column("nodes", "name")...), model.Text(page.Body, "next")
		}
		return names
	}
	assert.Equal(t, []any{"n00", "n02", "n04", "n05", "n08", "n11"}, names("reader@red", ""))
	assert.Equal(t, []any{"n11", "n08", "n05", "n04", "n02", "n00"}, names("reader@red", "sort_key=name&sort_dir=desc"))
	assert.Equal(t, []any{"n05"}, names("reader@red", "owner=blue"))
	assert.Equal(t, []any{"n00", "n04", "n08"}, names("service@red", ""), "service counts only in the owner")
	assert.Len(t, names("reader@red+reader@blue", ""), 8)
	assert.Len(t, names(root, ""), 12)
}

func TestEachFieldOfANodeHasItsRule(t *testing.T) {
	t.Parallel()
	// Each may do all that those before them may.
	users := []string{"reader@owner", "member@lessee", "manager@lessee", "member@owner", "admin@owner", "member@*", root}
	s := newSharedSite(t, users[:len(users)-1]...)
	s.CreateNode("n", obj{"owner": "owner", "lessee": "lessee"})
	for _, test := range []struct {
		first, path string
		value       any
	}{
		{"member@lessee", "/extra/a", 1}, {"member@lessee", "/description", "d"}, {"member@lessee", "/automated_clean", true},
		{"manager@lessee", "/instance_info/a", 1}, {"manager@lessee", "/maintenance", true},
		{"member@owner", "/driver_info/a", 1}, {"member@owner", "/name", "n"},
		{"member@owner", "/properties/a", 1}, {"member@owner", "/lessee", "lessee"},
		{"admin@owner", "/deploy_interface", "fake"}, {"member@*", "/owner", "owner"}, {"member@*", "/conductor_group", ""},
		{root, "/shard", "s"}, {root, "/automated_clean", false}, {root, "/automated_clean", "False"},
	} {
		status := http.StatusForbidden
		for _, user := range users {
			if user == test.first {
				status = http.StatusOK
			}
			// A field that all may set does not carry another through.
			got := s.By(user).Send("PATCH", "/v1/nodes/n", append(apitest.Add("/extra/b", 1), apitest.Add(test.path, test.value)...))
			assert.Equal(t, status, got.Status, "%s sets %s: %s", user, test.path, got.Fault())
		}
	}
	assert.Equal(t, "User reader@owner may not delete a node. That takes the role admin for the whole system, or admin in "+
		"the project that owns it.", s.By("reader@owner").Send("DELETE", "/v1/nodes/n", nil).Fault())
}

func TestAProjectOwnsWhatItCreates(t *testing.T) {
	t.Parallel()
	const several = "admin@red+admin@blue"
	s := newSharedSite(t, "admin@red", several)
	red := s.By("admin@red")
	for collection, foreign := range map[string]int{"nodes": 400, "allocations": 403, "runbooks": 400} {
		path, fields := "/v1/"+collection, apitest.GoodRequests("")[collection]
		assert.Contains(t, s.By(several).Expect(http.StatusBadRequest, "POST", path, fields).Fault(), "red or blue")
		assert.Equal(t, "red", red.Expect(http.StatusCreated, "POST", path, fields).Body["owner"], collection)
		fields["name"], fields["owner"] = "CUSTOM_OTHER", "blue"
		red.Expect(foreign, "POST", path, fields)
		s.By(several).Expect(http.StatusCreated, "POST", path, fields)
		red.Expect(http.StatusNotFound, "GET", path+"/CUSTOM_OTHER", nil)
		assert.Len(t, red.Get(path).Column(collection, "uuid"), 1)
	}
	assert.Equal(t, []any{"blue"}, s.Get("/v1/nodes/CUSTOM_OTHER/history?detail=true&limit=1").Column("history", "project"))

	s.Expect(http.StatusOK, "PATCH", "/v1/runbooks/CUSTOM_OTHER", append(apitest.Add("/public", true), apitest.Add("/owner", nil)...))
	red.Get("/v1/runbooks/CUSTOM_OTHER")
	red.Expect(http.StatusForbidden, "DELETE", "/v1/runbooks/CUSTOM_OTHER", nil)
}

func TestAnAllocationChoosesAmongItsProjectsNodes(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "member@red")
	var leased string
	s.StoreNodes(3, func(i int, n *model.Node) {
		n.State, n.Power, n.ResourceClass = model.Available, model.PowerOff, new("gold")
		n.Name, n.Owner = new(fmt.Sprint("n", i)), []*string{nil, new("blue"), new("blue")}[i]
		if i == 2 {
			n.Lessee, leased = new("red"), *n.Name
		}
	})
	red := s.By("member@red")
	first := red.Create("allocations", obj{"resource_class": "gold"})
	assert.Equal(t, first, red.Get("/v1/nodes/" + leased).Body["allocation_uuid"])
	assert.Equal(t, "error", red.Get("/v1/allocations/" + red.Create("allocations", obj{"resource_class": "gold"})).Body["state"])
}

func TestADeployLeasesTheNodeToItsInstancesProject(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "manager@nova")
	for name, lessee := range map[string]any{"free": nil, "leased": "other"} {
		s.CreateNode(name, obj{"instance_info": obj{"project_id": "nova"}, "lessee": lessee})
		s.Run(name, "manage", "provide", "active")
	}
	nova := s.By("manager@nova")
	assert.Equal(t, []any{"free"}, nova.Get("/v1/nodes").Column("nodes", "name"))
	nova.Expect(http.StatusAccepted, "PUT", "/v1/nodes/free/states/provision", obj{"target": "deleted"})
	assert.Nil(t, s.Settle("free")["lessee"])
	s.Run("leased", "deleted")
	assert.Equal(t, "other", s.Settle("leased")["lessee"])

	open := apitest.New(t)
	open.CreateNode("n", obj{"instance_info": obj{"project_id": "nova"}})
	open.Run("n", "manage", "provide", "active")
	assert.Nil(t, open.Settle("n")["lessee"], "without roles a deploy sets no lessee")
}

func TestANewHolderStartsWithAnEmptyInstance(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "manager@new", "member@owner")
	former := obj{"user_data": "of the former lessee"}
	s.CreateNode("n", obj{"owner": "owner", "lessee": "old", "instance_info": former, "instance_name": "old-vm"})
	s.Run("n", "manage", "provide")
	s.By("member@owner").Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/lessee", "new"))
	successor := s.By("manager@new")
	assert.Empty(t, successor.Get("/v1/nodes/n").Body["instance_info"])
	assert.Empty(t, successor.Get("/v1/nodes?instance_name=old-vm").Body["nodes"])
	assert.Len(t, s.By("member@owner").Get("/v1/nodes?instance_name=old-vm").Body["nodes"], 1)
	assert.Contains(t, successor.Expect(http.StatusBadRequest, "PUT", "/v1/nodes/n/states/provision", obj{"target": "active"}).
		Fault(), "Set your own first")

	successor.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/extra/a", 1))
	assert.Equal(t, former, s.By("member@owner").Get("/v1/nodes/n").Body["instance_info"], "another patch loses nothing")
	successor.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/instance_info/mine", "yes"))
	shown := s.Get("/v1/nodes/n").Body
	assert.Equal(t, obj{"mine": "yes"}, shown["instance_info"])
	assert.Nil(t, shown["instance_name"])
	successor.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{"target": "active"})
}

func TestAProjectCannotReachIntoTheService(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "admin@red")
	s.IdleConductor()
	const bmc = "https://127.0.0.1:1"
	mine := s.CreateNode("mine", obj{
		"driver": "redfish", "owner": "red",
		"driver_info": obj{"redfish_address": bmc, "redfish_password": "stored", "deploy_kernel": "file:///kernel"},
		"instance_info": obj{
			"image_source": "oci://registry.test/os", "image_pull_secret": "stored", "kernel": "https://u:stored@images.test/k",
		},
	})
	red := s.By("admin@red")
	for path, values := range map[string][]any{
		"/driver_info/redfish_address":     {"https://127.0.0.1:2"},
		"/driver_info/redfish_system_id":   {"/redfish/v1/Systems/2"},
		"/driver_info/redfish_verify_ca":   {false, "/etc/hostname"},
		"/driver_info/ipmi_address":        {"127.0.0.2"},
		"/driver_info/ipmi_target_address": {"0x20"},
		"/driver_info/agent_verify_ca":     {"/etc/hostname"},
		"/driver_info/deploy_ramdisk":      {"file:///etc/hostname", " FILE:/etc/hostname"},
		"/driver_info":                     {obj{}},
		"/instance_info/image_source":      {"file:///etc/hostname", "oci://other.test/os"},
		"/instance_info/nested":            {obj{"urls": []any{"file:///etc/hostname"}}},
	} {
		for _, value := range values {
			got := red.Send("PATCH", "/v1/nodes/mine", apitest.Add(path, value))
			assert.Equal(t, http.StatusForbidden, got.Status, "%s = %v", path, value)
			assert.Contains(t, got.Fault(), "for the whole system", "%s = %v", path, value)
		}
	}
	const masked = "https://******@images.test/k"
	for _, edited := range []string{"https://******@other.test/k", "https://other.test/ " + masked, "https://******"} {
		red.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/mine", apitest.Add("/instance_info/kernel", edited))
	}
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/mine", apitest.Add("/instance_info/kernel", masked+"2"))
	for path, value := range map[string]any{
		"/instance_info/kernel":         masked + "2",
		"/driver_info/redfish_password": "new", "/driver_info/redfish_address": bmc, "/driver_info/kernel_append_params": "a",
		"/driver_info/deploy_kernel": "file:///kernel", "/instance_info/image_source": "oci://registry.test/newer",
	} {
		red.Expect(http.StatusOK, "PATCH", "/v1/nodes/mine", apitest.Add(path, value))
	}
	red.Expect(http.StatusForbidden, "POST", "/v1/nodes", obj{"driver": "redfish", "driver_info": obj{"redfish_address": bmc}})

	for _, step := range []obj{
		{"interface": "vendor", "step": "send_raw", "args": obj{"raw_bytes": "0x06 0x01"}},
		{"interface": "firmware", "step": "update", "args": obj{"settings": []any{obj{"component": "bmc", "url": "file:///f"}}}},
	} {
		red.Expect(http.StatusForbidden, "PUT", "/v1/nodes/mine/states/provision", obj{"target": "clean", "clean_steps": []any{step}})
		step["order"] = 1
		red.Expect(http.StatusForbidden, "POST", "/v1/runbooks", obj{"name": "CUSTOM_R", "steps": []any{step}})
	}
	red.Expect(http.StatusBadRequest, "POST", "/v1/nodes/mine/vmedia", obj{"device_type": "cdrom", "image_url": "file:///f"})

	theirs := s.CreateNode("theirs", obj{"owner": "blue"})
	s.Create("portgroups", obj{"node_uuid": theirs, "address": "52:54:00:00:00:0a"})
	s.Create("ports", obj{"node_uuid": theirs, "address": "52:54:00:00:00:0b"})
	for collection, address := range map[string]string{"ports": "52:54:00:00:00:0A", "portgroups": "52:54:00:00:00:0b"} {
		refusal := red.Expect(http.StatusForbidden, "POST", "/v1/"+collection, obj{"node_uuid": mine, "address": address})
		assert.NotContains(t, refusal.Raw, "theirs")
		assert.NotContains(t, refusal.Raw, theirs)
	}
	require.NotEmpty(t, red.Create("ports", obj{"node_uuid": mine, "address": "52:54:00:00:00:0c"}))
}

func TestValidationQuotesNothingOfAFormerInstance(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "member@new")
	s.IdleConductor()
	s.CreateNode("n", obj{
		"driver": "redfish", "boot_interface": "redfish-virtual-media", "owner": "old",
		"driver_info": obj{
			"redfish_address": s.URL, "deploy_kernel": s.URL, "deploy_ramdisk": s.URL, "bootloader": s.URL,
		},
		"instance_info": obj{"image_source": s.URL, "image_type": "the-former-kind"},
	})
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/owner", "new"))
	assert.Contains(t, s.Get("/v1/nodes/n/validate").Raw, "the-former-kind")
	assert.NotContains(t, s.By("member@new").Get("/v1/nodes/n/validate").Raw, "the-former-kind")
}

func TestAConfigDriveGoesWithItsKey(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	s := apitest.NewOn(t, url)
	s.CreateNode("n")
	s.Run("n", "manage", "provide")
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{"target": "active", "configdrive": "H4sI"})
	s.Settle("n")
	isStored := func() bool { return dbtest.Exec(t, url, `SELECT 1 / count(*) FROM config_drives`) == nil }
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/instance_info/a", 1))
	assert.True(t, isStored())
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/instance_info", obj{}))
	assert.False(t, isStored())
}

func TestAFamilyWithTwoOwnersDoesNotActOnEachOther(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "member@red", "member@blue")
	red, blue := s.By("member@red"), s.By("member@blue")
	s.CreateNode("child", obj{"owner": "red", "parent_node": s.CreateNode("parent", obj{"owner": "red"})})
	s.Run("parent", "manage")
	red.Expect(http.StatusAccepted, "PUT", "/v1/nodes/child/states/power", obj{"target": "power on"})
	s.Settle("child")
	s.Settle("parent")
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/parent", apitest.Add("/owner", "blue"))

	for path, target := range map[string]string{"power": "power on", "provision": "manage", "boot_mode": "uefi"} {
		assert.Contains(t, red.Expect(http.StatusForbidden, "PUT", "/v1/nodes/child/states/"+path, obj{"target": target}).
			Fault(), "another owner")
	}
	step := obj{"interface": "power", "step": "reboot", "execute_on_child_nodes": true}
	assert.Contains(t, blue.Expect(http.StatusForbidden, "PUT", "/v1/nodes/parent/states/provision",
		obj{"target": "clean", "clean_steps": []any{step}}).Fault(), "every child node")
}

func TestALesseeIsNotToldWhatItsAllocationsNodeIsBusyWith(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "member@red")
	s.IdleConductor()
	s.StoreNodes(1, func(_ int, n *model.Node) {
		n.Name, n.State, n.Power, n.ResourceClass, n.Lessee = new("n"), model.Available, model.PowerOff, new("gold"), new("red")
	})
	red := s.By("member@red")
	path := "/v1/allocations/" + red.Create("allocations", obj{"resource_class": "gold"})
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/power", obj{"target": "power on"})
	assert.Contains(t, red.Expect(http.StatusConflict, "DELETE", path, nil).Fault(), "The node of allocation")
}

func TestAMACInAnotherOwnersInventoryCannotBeClaimed(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	s := apitest.NewOn(t, url, apitest.Grant(t, root, "admin@red")).By(root)
	s.CreateNode("theirs", obj{"owner": "blue"})
	require.NoError(t, dbtest.Exec(t, url, `INSERT INTO node_facts (node_id, kind, content)
		SELECT id, 'inventory', '{"inventory": {"interfaces": [{"mac_address": "52:54:00:00:00:0A"}]}}' FROM nodes`))
	port := obj{"node_uuid": s.CreateNode("mine", obj{"owner": "red"}), "address": "52:54:00:00:00:0a"}
	s.By("admin@red").Expect(http.StatusForbidden, "POST", "/v1/ports", port)
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/theirs", apitest.Add("/owner", "red"))
	s.By("admin@red").Create("ports", port)
}

func TestAHandoverDisablesASocatConsole(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t)
	s.StoreNodes(1, func(_ int, n *model.Node) {
		n.Name, n.Owner, n.ConsoleEnabled, n.Interfaces["console"] = new("n"), new("red"), true, model.SocatInterface
	})
	assert.Equal(t, true, s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/lessee", "green")).Body["console_enabled"])
	assert.Equal(t, false, s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/owner", "blue")).Body["console_enabled"])
}

func TestALesseeIsNotToldWhatTheBMCAnswered(t *testing.T) {
	t.Parallel()
	s := newSharedSite(t, "reader@owner", "reader@lessee")
	bmc := httptest.NewServer(http.NotFoundHandler())
	defer bmc.Close()
	s.CreateNode("n", obj{"driver": "redfish", "owner": "owner", "lessee": "lessee", "driver_info": obj{"redfish_address": bmc.URL}})
	address := bmc.Listener.Addr().String()
	assert.Contains(t, s.By("reader@owner").Send("GET", "/v1/nodes/n/vmedia", nil).Fault(), address)
	assert.NotContains(t, s.By("reader@lessee").Send("GET", "/v1/nodes/n/vmedia", nil).Fault(), address)
}
