package ops_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/conductor/find/query"
	"unironic/conductor/lifecycle"
	"unironic/db/dbtest"
	"unironic/db/model"
)

const (
	web1UUID = "1be26c0b-03f2-4d2e-ae87-c02d7f33c123"

	web1Inventory = `{"inventory": {
		"memory": {"physical_mb": 131072, "total": 1}, "cpu": {"count": 48, "model_name": "Intel(R) Xeon(R) Gold 6230"},
		"system_vendor": {"manufacturer": "Dell Inc.", "product_name": "PowerEdge\u0000R740", "serial_number": "7XK-42Q1"},
		"interfaces": [{"mac_address": "B8:CE:F6:00:0A:01"}],
		"disks": [{"size": 480103981056, "model": "MZ7KH480", "serial": "S47MNA0M"}, {"size": 4000787030016}]}}`
	web10Inventory = `{"inventory": {"memory": {"physical_mb": 1048576}, "cpu": "broken", "disks": [],
		"system_vendor": {"manufacturer": "HPE", "product_name": "ProLiant DL360 Gen10",
			"serial_number": "To Be Filled By O.E.M.", "firmware": {"version": "U32 v2.76 (02/09/2023)"}}}}`
)

// searchSite has an inspected node that is leased, one with only properties, one inspected by its BMC, and a blank one.
type searchSite struct {
	*apitest.Site
	databaseURL string
}

func newSearchSite(t *testing.T) searchSite {
	s := searchSite{databaseURL: dbtest.URL(t)}
	s.Site = apitest.NewOn(t, s.databaseURL, apitest.Grant(t, "admin@*", "admin@red", "admin@blue", "admin@green")).By("admin@*")
	s.IdleConductor()
	s.CreateNode("web-1", obj{
		"uuid": web1UUID, "driver": "redfish", "owner": "red", "lessee": "blue", "resource_class": "gpu",
		"driver_info": obj{
			"redfish_address": "https://root:hunter2pass@10.0.0.1/", "redfish_system_id": "/redfish/v1/Systems/1",
		},
		"properties": obj{"memory_mb": 4096, "capabilities": "boot_mode:uefi"},
		"extra":      obj{"Rack": "r10", "u": 7, "tags": []any{"a", "b"}, "api_token": "swordfish", "huge": json.Number("1e999999")},
	})
	s.CreateNode("web-2", obj{
		"driver": "ipmi", "owner": "red", "driver_info": obj{"ipmi_address": "2001:DB8:0::1", "ipmi_port": 6230},
		"properties": obj{"memory_mb": "262144", "cpus": 8, "local_gb": 500, "vendor": "dell"},
		"extra":      obj{"rack": "r9", "u": 12, "note": "=50%_off", "site": obj{"hall": "Ü1"}},
	})
	s.CreateNode("web-10", obj{"driver": "redfish", "driver_info": obj{"redfish_address": "10.0.0.10:8000"}})
	s.CreateNode("ns~db", obj{"driver": "redfish", "driver_info": obj{"redfish_address": "https://DB-bmc.example.com"}})
	s.Create("ports", obj{"node_uuid": web1UUID, "address": "52:54:00:0a:bb:01"})
	s.Expect(http.StatusNoContent, "PUT", "/v1/nodes/web-1/traits", obj{"traits": []any{"CUSTOM_A", "CUSTOM_B"}})
	// SQL of its own stands for an older release, which knows nothing of the index.
	s.exec(`INSERT INTO node_facts (node_id, kind, content) VALUES
		(1, 'inventory', '` + web1Inventory + `'), (3, 'inventory', '` + web10Inventory + `'),
		(1, 'firmware', '[{"component": "bios", "current_version": "1.8.2"}, {"component": "nic:NIC.1", "current_version": "22.31"}]'),
		(2, 'firmware', '[{"component": "bios", "current_version": "1.10.0"}, {"component": "bmc", "current_version": "A12"}]'),
		(1, 'bios', '[{"name": "ProcTurboMode", "value": "Enabled"}, {"name": "Console", "value": "None"}]');
		UPDATE nodes SET power_state = 'power on', health = 'OK', learned = '{"serial": "LEARNT01"}' WHERE id = 1;
		UPDATE nodes SET power_state = 'power off', provision_state = 'clean failed', state_cause_for = 'clean failed'
		WHERE id = 2`)
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/web-2/maintenance", obj{"reason": "A fan"})
	return s
}

func (s searchSite) exec(sql string) { require.NoError(s.T, dbtest.Exec(s.T, s.databaseURL, sql)) }

func search(text string, more ...string) string {
	return "/unironic/nodes?" + strings.Join(append(more, "q="+url.QueryEscape(text)), "&")
}

func namesIn(answer apitest.Answer, list string) string {
	return strings.Trim(fmt.Sprint(answer.Column(list, "name")), "[]")
}

// assertFinds takes the names that each query finds, and after a question mark those for which that is unknown.
func assertFinds(t *testing.T, s *apitest.Site, finds map[string]string) {
	t.Helper()
	for text, want := range finds {
		answer := s.Get(search(text, "columns=name"))
		got := namesIn(answer, "nodes")
		assert.EqualValues(t, fmt.Sprint(len(strings.Fields(got))), answer.Body["total"], text)
		if count := answer.Body["unknown"]; count != json.Number("0") {
			unknown := namesIn(s.Get(search(text, "columns=name", "unknown=true")), "nodes")
			assert.EqualValues(t, fmt.Sprint(len(strings.Fields(unknown))), count, text)
			got = strings.TrimSpace(got + " ? " + unknown)
		}
		assert.Equal(t, want, got, text)
	}
}

func TestSearch(t *testing.T) {
	t.Parallel()
	s := newSearchSite(t)

	t.Run("a bare word in any spelling", func(t *testing.T) {
		finds := map[string]string{
			"": "ns~db web-1 web-2 web-10", "WEB-1": "web-1 web-10", "web-? %": "", "web_1": "", "web-*0": "web-10",
			"-web": "ns~db", "ns~db": "ns~db", "web-2,db": "ns~db web-2", "1": "web-1 web-10", "10.0.0.": "web-1 web-10",
			"[2001:db8::1]:6230": "web-2", "ipmi://[2001:db8::0:1]": "web-2", "2001:db8::1": "web-2",
			"db-bmc.example.com.": "ns~db", "https://db-bmc/": "ns~db", "http://10.0.0.10:8000/redfish/v1/Systems/9": "web-10",
			"10.0.0.1:8000": "", "https://10.0.0.1/redfish/v1/Systems/10": "", "hunter2pass": "", "redfish": "",
		}
		for _, word := range []string{
			"52:54:00:0A:BB:01", "52-54-00-0a-bb-01", "5254.000a.bb01", "5254000ABB01", "52:54:0:a:bb:1", "bb:01", "b8cef6000a01",
			strings.ToUpper(web1UUID), strings.ReplaceAll(web1UUID, "-", ""), "{" + web1UUID + "}", web1UUID[:8],
			"10.0.0.1", "10.0.0.1:443", "redfish-virtualmedia+https://10.0.0.1/redfish/v1/Systems/1/", "010.000.000.001",
			"7xk-42q1", "7XK42Q1", "42q1", "s47mna0m", "learnt01",
		} {
			finds[word] = "web-1"
		}
		assertFinds(t, s.Site, finds)
	})

	t.Run("terms, and what is unknown", func(t *testing.T) {
		assertFinds(t, s.Site, map[string]string{
			"memory_gb<256 vendor=dell bios!=1.10 resource_class=gpu": "web-1",

			"memory_gb<256": "web-1 ? ns~db", "memory_gb!=256": "web-1 web-10 ? ns~db", "memory>=1TB": "web-10 ? ns~db",
			"memory_gb<256 web": "web-1", `memory_gb=""`: "ns~db", "memory_gb=unknown,256": "ns~db web-2",
			"cpus>8": "web-1 ? ns~db web-10", `cpu_model="xeon gold"`: "web-1 ? ns~db web-2 web-10",
			"vendor=dell": "web-1 web-2 ? ns~db", "vendor=hp web": "", "model=r740,dl360": "web-1 web-10 ? ns~db web-2",
			"disks=2": "web-1 ? ns~db web-2 web-10", "disk_gb>=4TB": "web-1 ? ns~db web-10",
			"not disk_gb<500": "web-2 ? ns~db web-10", "disk_serial=S47MNA0M owner=red": "web-1 ? web-2",
			"bios<1.10": "web-1 ? ns~db", "bios!=1.8.2": "web-2 web-10 ? ns~db", "bios=2.76 web": "web-10", "bios=1.* web": "web-1 web-2",
			"bmc_firmware<2 web-2": "? web-2", "firmware.nic:nic.1>22.4 gpu,web-1 lessee=*": "web-1", "firmware=22.31 owner=red": "web-1",
			"setting.procturbomode=enabled": "web-1 ? ns~db web-2 web-10", "setting.console=none lessee=blue": "web-1",
			"state=clean failed": "web-2", "state=*failed,active": "web-2", "power=on": "web-1 ? ns~db web-10",
			"health!=ok owner=red": "? web-2", "maintenance=yes": "web-2", "category=failed": "web-2", "problem=*": "web-2",
			"problem=step_failed": "web-2", "owner!=RED": "ns~db web-10", "owner=none": "ns~db web-10", "since<2020-01": "",
			"traits=custom_a trait=custom_b": "web-1", "traits!=custom_a": "ns~db web-2 web-10", `traits="" web`: "web-2 web-10",
			"extra.rack=R9": "web-2 ? ns~db web-10", "extra.u<10 owner=red": "web-1", "extra.tags=b lessee=blue": "web-1",
			"extra.note~%_ web-2": "web-2", "extra.note~5_ web-2": "", "extra.site.hall=Ü1 web-2": "web-2",
			"extra.api_token=swordfish lessee=blue": "", "properties.capabilities.boot_mode=uefi lessee=blue": "web-1",
			"mac=5254.000a.bb01": "web-1 ? ns~db web-2 web-10", "mac=52:54:* lessee=blue": "web-1", "bmc=10.0.0.*": "web-1 web-10",
			"bmc=db-bmc": "ns~db", "serial=7xk42q1": "web-1 ? ns~db web-2 web-10", "uuid=" + web1UUID[:13]: "web-1", "name=web-1": "web-1",
		})
		assert.Equal(t, obj{"cpus": json.Number("2"), "vendor": json.Number("1")},
			s.Get(search("cpus>1 vendor=dell,hpe", "limit=0")).Body["unknown_by_key"])
	})

	t.Run("every sort pages both ways with the unknown last", func(t *testing.T) {
		want := map[string]string{
			"name": "ns~db web-1 web-2 web-10", "-name": "web-10 web-2 web-1 ns~db", "bios": "web-1 web-2 web-10 ns~db",
			"-memory_gb": "web-10 web-2 web-1 ns~db", "extra.rack": "web-2 web-1 ns~db web-10", "owner:desc": "web-1 web-2 ns~db web-10",
			"problem": "web-2 ns~db web-1 web-10", "bmc": "web-1 web-10 web-2 ns~db",
		}
		for sort, names := range want {
			var got []string
			for marker, more := "", true; more; more = marker != "" {
				page := s.Get(search("", "limit=1", "columns=name", "sort="+sort, "marker="+marker))
				got, marker = append(got, namesIn(page, "nodes")), model.Text(page.Body, "next_marker")
				require.Less(t, len(got), 5, sort)
			}
			assert.Equal(t, names, strings.Join(got, " "), sort)
		}
		for _, key := range query.Keys() {
			status := map[bool]int{true: http.StatusOK, false: http.StatusBadRequest}[key.Sortable]
			s.Expect(status, "GET", search(key.Name+"=*", "limit=1", "sort=-"+key.Name), nil)
		}
	})

	t.Run("rows and CSV", func(t *testing.T) {
		row := rest.ListOfType[obj](s.Get(search(web1UUID)).Body["nodes"])[0]
		assert.Equal(t, "blue", row["lessee"])
		delete(row["values"].(obj), "since")
		assert.JSONEq(t, `{"name": "web-1", "uuid": "`+web1UUID+`", "state": "enroll", "category": "enrolled",
			"power": "power on", "health": "OK", "maintenance": false, "protected": false, "retired": false, "owner": "red",
			"lessee": "blue", "traits": ["CUSTOM_A", "CUSTOM_B"], "resource_class": "gpu", "driver": "redfish",
			"bmc": "10.0.0.1", "mac": ["52:54:00:0a:bb:01", "b8:ce:f6:00:0a:01"], "serial": "7XK-42Q1", "vendor": "Dell Inc.",
			"model": "PowerEdge R740", "cpus": 48, "cpu_model": "Intel(R) Xeon(R) Gold 6230", "memory_gb": 128, "disks": 2,
			"disk_gb": [480, 4001], "disk_model": ["MZ7KH480"], "disk_serial": ["S47MNA0M"], "bios": "1.8.2",
			"firmware": ["1.8.2", "22.31"]}`, string(rest.AppendJSON(nil, row["values"])))
		assert.Equal(t, "\ufeffname,disk_gb,extra.note,extra.api_token\nweb-1,\"480, 4001\",,******\nweb-2,500,'=50%_off,\n",
			s.Get("/unironic/nodes.csv?q=owner%3Dred&columns=name,disk,extra.note,extra.api_token").Raw)
		for _, path := range []string{"/unironic/nodes", "/unironic/nodes?uuids=" + web1UUID} {
			assert.NotRegexp(t, "total|values|owner", s.Get(path).Raw, "it answers as in the release")
		}
	})

	t.Run("bad arguments", func(t *testing.T) {
		byName := model.Text(s.Get(search("", "limit=1")).Body, "next_marker")
		for path, fault := range map[string]string{
			search("memroy_gb<1"): "Did you mean memory_gb? The keys are name, ", search("", "columns=nope"): `no key "nope"`,
			search("", "marker=x"): "next_marker", search("", "sort=cpus", "marker="+byName): "same sort", search("", "limit=1001"): "limit",
		} {
			assert.Contains(t, s.Expect(http.StatusBadRequest, "GET", path, nil).Fault(), fault)
		}
	})

	t.Run("a project searches only what it may read", func(t *testing.T) {
		assertFinds(t, s.By("admin@red"), map[string]string{"": "web-1 web-2", "10.0.0.": "web-1", "cpus>0": "web-1 web-2"})
		assertFinds(t, s.By("admin@green"), map[string]string{"": "", "cpus>0": "", "problem=*": ""})
		lessee := s.By("admin@blue")
		assertFinds(t, lessee, map[string]string{
			"5254000abb01": "web-1", "bios=1.8.2": "web-1", "memory_gb=4": "web-1", "extra.rack=r10": "web-1",
			"10.0.0.1": "", "7xk42q1": "", "learnt01": "", "b8cef6000a01": "", "-s47mna0m": "web-1", "memory_gb=128": "",
			"bmc=10.0.0.1": "? web-1", "bmc!=10.0.0.2": "? web-1", "vendor=dell": "? web-1", `serial=""`: "web-1",
		})
		assert.NotRegexp(t, `10\.0\.0|Dell|7XK|Xeon|b8:ce|MZ7`, lessee.Get(search("")).Raw+lessee.Get("/unironic/nodes.csv").Raw)
		assert.Contains(t, lessee.Get(search("", "totals=true")).Raw, `"totals":{"nodes":1,"maintenance":0,`)
	})

	t.Run("child nodes are found, and can be left out as the client does", func(t *testing.T) {
		s.exec(`UPDATE nodes SET parent_node = '` + web1UUID + `' WHERE name = 'web-10'`)
		defer s.exec(`UPDATE nodes SET parent_node = NULL`)
		assertFinds(t, s.Site, map[string]string{
			"web": "web-1 web-2 web-10", "parent_node=" + web1UUID[:8]: "web-10",
			"parent_node=none": namesIn(s.Get("/v1/nodes?sort_key=name"), "nodes"),
		})
	})

	t.Run("a change is found at once", func(t *testing.T) {
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/web-1", slices.Concat(
			apitest.Add("/driver_info/redfish_address", "10.9.9.9"), apitest.Add("/extra/Rack", "r2"), apitest.Add("/lessee", nil)))
		s.exec(`UPDATE ports SET node_id = 3; DELETE FROM node_facts WHERE node_id = 3;
			UPDATE nodes SET learned = '{"model": "X11"}', driver_info = '\x01ff' WHERE id = 4`)
		assertFinds(t, s.Site, map[string]string{
			"10.0.0.1": "", "10.9.9.9 extra.rack=r2": "web-1", "5254000abb01": "web-10", `vendor="" web-10`: "web-10",
			`model=x11 bmc=""`: "ns~db",
		})
		s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/web-1", nil)
		for _, text := range []string{"WEB-1", "name=web-1*", web1UUID + ",web-10"} {
			answer := s.Get(search(text, "deleted=true"))
			assert.Equal(t, "web-10 / web-1", namesIn(answer, "nodes")+" / "+namesIn(answer, "deleted"), text)
		}
		assert.Equal(t, "web-1", namesIn(s.By("admin@red").Get(search("web", "deleted=true")), "deleted"))
		assert.Empty(t, s.By("admin@blue").Get(search("web", "deleted=true")).Body["deleted"])
		assert.Empty(t, s.Get(search("web cpus>1", "deleted=true")).Body["deleted"])
	})
}

func TestTotalsAndCategoriesAgreeWithTheRows(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.IdleConductor()
	states := lifecycle.States()
	s.StoreNodes(3*len(states), func(i int, n *model.Node) {
		n.State, n.Maintenance = states[i/3], i%3 == 1
		if i%3 == 2 {
			n.ConductorGroup = "unserved"
		}
	})
	answer := s.Get(search("", "limit=1000", "columns=category", "totals=true"))
	counts := map[any]int{}
	for _, row := range rest.ListOfType[obj](answer.Body["nodes"]) {
		assert.Equal(t, row["category"], row["values"].(obj)["category"], "%v", row)
		counts[row["category"]]++
	}
	totals := answer.Body["totals"].(obj)
	for category, count := range totals["categories"].(obj) {
		assert.EqualValues(t, fmt.Sprint(cmp.Or(counts[category], -1)), count, category)
	}
	assert.EqualValues(t, fmt.Sprint(len(s.Get("/v1/nodes?maintenance=true").Column("nodes", "uuid"))), totals["maintenance"])
	assert.EqualValues(t, "3", totals["states"].(obj)["clean failed"])
}
