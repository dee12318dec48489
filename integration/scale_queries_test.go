//go:build bench

package integration

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// storeFleet copies one node, since enrolling and inspecting so many would take hours. Node i is web-i. Most are
// active, each thousandth is in maintenance, each tenth has 128 GB, and none is polled.
func (p *plant) storeFleet(b *testing.B, nodes int) {
	newSubject(b, p.url, p.pid).enrolFake(b, 0)
	require.NoError(b, dbtest.Exec(b, p.privateURL(), fmt.Sprintf(`
		INSERT INTO nodes OVERRIDING SYSTEM VALUE
		SELECT copy.* FROM nodes n, generate_series(2, %d) i,
			LATERAL (SELECT CASE WHEN i %% 20 = 0 THEN 'available' ELSE 'active' END AS state) s,
			jsonb_populate_record(n, jsonb_build_object('id', i, 'uuid', gen_random_uuid(), 'name', 'web-' || i,
				'provision_state', state, 'state_cause_for', state,
				'power_state', CASE state WHEN 'active' THEN 'power on' ELSE 'power off' END,
				'instance_uuid', CASE state WHEN 'active' THEN gen_random_uuid() END,
				'maintenance', i %% 1000 = 0, 'maintenance_cause', CASE WHEN i %% 1000 = 0 THEN n.state_cause END,
				'resource_class', 'class-' || i %% 7, 'shard', 'shard-' || i %% 50, 'owner', 'project-' || i %% 300,
				'updated_at', now() - random() * interval '90 days',
				'provision_updated_at', now() - random() * interval '90 days',
				'extra', jsonb_build_object('rack', 'r' || i / 40))) AS copy;
		INSERT INTO node_work (node_id) SELECT id FROM nodes WHERE id > 1;
		INSERT INTO ports (uuid, node_id, address, pxe_enabled, is_smartnic, for_dynamic_portgroup,
			local_link_connection, internal_info, extra)
		SELECT gen_random_uuid(), id, ('525400' || lpad(to_hex(id), 6, '0'))::macaddr, true, false, false, '{}', '{}', '{}'
		FROM nodes;
		INSERT INTO node_facts (node_id, kind, content)
		SELECT id, 'inventory', format('{"inventory": {"memory": {"physical_mb": %%s}, "bmc_address": "bmc-%%2$s.example.com",
			"cpu": {"count": 64, "architecture": "x86_64", "model_name": "AMD EPYC 7543 32-Core Processor"},
			"system_vendor": {"manufacturer": "Dell Inc.", "product_name": "PowerEdge R6525", "serial_number": "SN%%2$sX"},
			"disks": [{"size": 960197124096, "model": "MZ7KH960", "serial": "DA%%2$s"}, {"size": 4e12, "serial": "DB%%2$s"}]}}',
			CASE WHEN id %% 10 = 0 THEN 131072 ELSE 524288 END, id)::json FROM nodes
		UNION ALL SELECT id, 'firmware', format('[{"component": "bios", "current_version": "1.%%s.2"},
			{"component": "bmc", "current_version": "6.10.30.00"}]', id %% 12)::json FROM nodes`, nodes)))
	for left := 1 << 62; left > 0; {
		before := left
		await.Until(b, func() error {
			<-time.After(time.Second)
			left = ask[int](b, p.privateURL(), `SELECT count(*) FROM node_search_queue`)[0]
			return await.Check(left < before, "%d nodes wait to be indexed", left)
		})
	}
	require.NoError(b, dbtest.Exec(b, p.privateURL(), `VACUUM ANALYZE`))
}

// BenchmarkQueries times what clients ask of 100,000 stored nodes. Each answer must hold the text beside its path.
func BenchmarkQueries(b *testing.B) {
	p := startPlant(b, sim.Config{})
	p.storeFleet(b, 100000)
	middle := strings.Fields(ask[string](b, p.privateURL(),
		`SELECT uuid || ' ' || instance_uuid FROM nodes WHERE name = 'web-50001'`)[0])
	queries := [][2]string{
		{"/unironic/attention", `"count":100,`},
		{"/unironic/nodes?limit=100&q=52-54-00-01-23-45", "web-74565"},
		{"/unironic/nodes?limit=100&q=sn74565x", "web-74565"},
		{"/unironic/nodes?limit=100&q=memory_gb<256+vendor=dell+bios!=1.8.2", "web-10"},
		{"/unironic/nodes?limit=100&totals=true&deleted=true", "web-10"},
		{"/unironic/nodes?limit=100&sort=-memory_gb", "web-11"},
		{"/v1/ports/detail?address=52:54:00:01:23:45", "52:54:00:01:23:45"},
		{"/v1/ports?limit=100&shard=shard-7", `"address"`},
		{"/metrics", "unironic_nodes"},
	}
	const page = "/v1/nodes?limit=100&"
	for key := range strings.FieldsSeq(`name uuid instance_uuid power_state provision_state maintenance driver
		resource_class shard owner created_at updated_at provision_updated_at`) {
		queries = append(queries, [2]string{page + "sort_key=" + key, `"next"`},
			[2]string{page + "sort_key=" + key + "&sort_dir=desc&marker=" + middle[0], `"next"`})
	}
	for filter := range strings.FieldsSeq(`provision_state=available maintenance=true associated=false
		driver=fake-hardware resource_class=class-3 shard=shard-7 owner=project-7 project=project-7 conductor_group=
		provision_state=available&sort_key=name instance_uuid=` + middle[1]) {
		queries = append(queries, [2]string{page + filter, "web-"})
	}
	for filter := range strings.FieldsSeq(`provision_state=error driver=ipmi resource_class=none fault=power+failure
		retired=true lessee=nobody conductor_group=none sharded=false&associated=true instance_name=none
		description_contains=none`) {
		queries = append(queries, [2]string{page + filter, "[]"})
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nAt 100,000 nodes\tms: median (range) of 15")
	for _, query := range queries {
		var times []float64
		for range 15 {
			started := time.Now()
			got := p.expect(http.StatusOK, "GET", query[0], nil)
			times = append(times, milliseconds(time.Since(started)))
			require.Contains(b, string(got.body), query[1], query[0])
		}
		fmt.Fprintf(table, "%s\t%s\n", query[0], spread(times))
	}
	require.NoError(b, table.Flush())

	each(make([]struct{}, 32), func(struct{}) { p.expect(http.StatusOK, "GET", "/unironic/attention", nil) })
	say("After 32 attention lists at once, unironic has had at most %.0f MiB RSS", usageOf(p.pid).peak)
	say("The dashboard's first rows are painted after %s ms", spread(p.firstPaints(b)))
}

// firstPaints has the page itself note the first frame with rows. The browser caches nothing.
func (p *plant) firstPaints(b *testing.B) (times []float64) {
	tab := startBrowser(b)
	tab.call("Page.enable", object{}, nil)
	tab.call("Network.enable", object{}, nil)
	tab.call("Network.setCacheDisabled", object{"cacheDisabled": true}, nil)
	tab.call("Page.addScriptToEvaluateOnNewDocument", object{"source": `(function look() {
		if (document.querySelector('#nodes tr[data-uuid]')) setTimeout(() => { window.painted = performance.now(); });
		else requestAnimationFrame(look);
	})()`}, nil)
	for range 5 {
		tab.open("about:blank")
		<-time.After(2 * time.Second) // The browser has then started, and the last page's requests have ended.
		tab.open(p.url + "/unironic/")
		var painted float64
		await.Until(b, func() error {
			<-time.After(200 * time.Millisecond)
			_, err := fmt.Sscan(tab.eval(`window.painted`), &painted)
			return err
		})
		times = append(times, painted)
	}
	return times
}
