package integration

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestSensorsReachBothScrapesOfAPod(t *testing.T) {
	t.Parallel()
	p := newPod(t)
	s := newSite(t, "", sim.Config{})
	s.url = "http://127.0.0.1:" + p.apiPort
	exporter := newClient(t, "http://127.0.0.1:"+p.mediaPort)
	p.container("runironic-exporter", "FLASK_RUN_HOST=127.0.0.1", "FLASK_RUN_PORT="+p.mediaPort).launch()
	scrapeUntil := func(from *client, path string, texts ...string) (body []byte) {
		t.Helper()
		await.Until(t, func() error {
			got, err := from.check(200, "GET", path, nil)
			for _, text := range texts {
				if err == nil {
					err = await.Check(bytes.Contains(got.body, []byte(text)), "no %s in %s", text, got.body)
				}
			}
			body = got.body
			return err
		})
		return body
	}
	scrapeUntil(exporter, "/metrics", "# the ironic container gives no readings")

	p.container("runironic", htpasswdVariable(t), "SEND_SENSOR_DATA=true", "OS_SENSOR_DATA__INTERVAL=1",
		"OS_SENSOR_DATA__ENABLE_FOR_UNDEPLOYED_NODES=true", "UNIRONIC_DATABASE_URL="+dbtest.URL(t)).start()
	s.expect(401, "GET", "/unironic/sensors", nil)
	s.user, s.password = "metal3", "open sesame"
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	s.enrol(machine, object{"name": "by-ipmi", "driver": "ipmi", "boot_interface": "ipxe",
		"driver_info": machine.IPMIDriverInfo()}).run("manage", "manageable")
	h := s.manageableHost(sim.MachineConfig{})
	h.SetSensors(append(sim.DefaultSensors(),
		sim.Sensor{Kind: sim.PowerSupply, Name: "PS3 \"\\\n\x00", Health: sim.HealthCritical}))

	scrapes := [][]byte{
		scrapeUntil(s.client, "/unironic/sensors", `sensor="PS3 \"\\  ",sensor_id="2:Power@1",kind="supply"} 2`,
			`node_name="by-ipmi",sensor="Inlet Temp",sensor_id="Inlet Temp (0x0)"} 22`),
		scrapeUntil(exporter, "/metrics", "\nbaremetal_temp_intake_celsius{", "\nbaremetal_inlet_temp_celsius{"),
	}
	assert.NotContains(t, string(s.expect(200, "GET", "/metrics", nil).body), h.uuid)
	exporter.expect(404, "GET", "/v1/nodes", nil)

	for _, scrape := range scrapes {
		promtool(t, scrape, "check", "metrics")
	}
}
