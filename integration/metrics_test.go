package integration

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const alertRules = "../deploy/prometheus/alerts.yaml"

func promtool(t *testing.T, input []byte, args ...string) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not installed; Debian's package prometheus has it")
	}
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestAlertRulesFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, nil, "check", "rules", alertRules)
	promtool(t, nil, "test", "rules", "../deploy/prometheus/alerts_test.yaml")
}

// scrape returns each of our samples under its name and labels, less the common prefix.
func (c *client) scrape() map[string]float64 {
	c.t.Helper()
	samples := map[string]float64{}
	var body string
	await.Until(c.t, func() error { // Only a few scrapes are taken at once.
		got, err := c.check(200, "GET", "/metrics", nil)
		body = string(got.body)
		return err
	})
	for _, sample := range regexp.MustCompile(`(?m)^unironic_(.*) (\S+)$`).FindAllStringSubmatch(body, -1) {
		value, err := strconv.ParseFloat(sample[2], 64)
		require.NoError(c.t, err)
		samples[sample[1]] = value
	}
	return samples
}

func (c *client) awaitSample(name string, atLeast float64) {
	c.t.Helper()
	await.Until(c.t, func() error {
		value := c.scrape()[name]
		return await.Check(value >= atLeast, "%s is %v", name, value)
	})
}

func (c *client) assertSamples(want map[string]float64) {
	c.t.Helper()
	got, all := map[string]float64{}, c.scrape()
	for name := range want {
		if value, present := all[name]; present {
			got[name] = value
		}
	}
	assert.Equal(c.t, want, got)
}

func TestMetricsFollowTheFleet(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "1h", "--bmc-retry-time", "100ms")
	s.assertSamples(map[string]float64{
		`database_up`: 1, `live_conductors`: 1, `nodes{state="active"}`: 0,
		`nodes_in_maintenance{cause="requested"}`: 0, `oldest_due_work_age_seconds`: 0,
		`oldest_due_poll_age_seconds`: 0, `bmc_call_errors_total{kind="no_answer",protocol="redfish"}`: 0,
	})

	uncleaned := s.manageableHost(sim.MachineConfig{})
	uncleaned.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
	uncleaned.run("provide", "clean failed")
	sulking := s.addHost(sim.MachineConfig{})
	sulking.fault(sim.Faults{BMCError: "invented"})
	sulking.run("manage", "enroll")
	sulking.expect(202, "PUT", sulking.path("/maintenance"), object{"reason": "invented"})
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	lockedOut := s.enrol(machine,
		object{"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo()})
	machine.SetPassword("another")
	lockedOut.run("manage", "enroll")
	s.expect(404, "GET", "/v1/invented", nil)
	_, err = s.try("INVENTED", "/v1/nodes", nil)
	require.NoError(t, err)

	s.awaitSample(`step_errors_total{operation="verify",step="verify_bmc"}`, 2)
	s.awaitSample(`api_requests_total{code="404",method="GET",route="unmatched"}`, 1)
	s.assertSamples(map[string]float64{
		`nodes{state="enroll"}`: 2, `nodes{state="clean failed"}`: 1, `nodes{state="manageable"}`: 0,
		`nodes_in_maintenance{cause="requested"}`: 1, `nodes_in_maintenance{cause="clean failure"}`: 1,
		`step_duration_seconds_count{operation="verify",step="verify_bmc"}`: 3,
		`step_errors_total{operation="clean",step="run_agent_step"}`:        1,
		`step_errors_total{operation="clean",step="wait_for_agent"}`:        0,
		`bmc_call_duration_seconds_count{protocol="ipmi"}`:                  1,
		`bmc_call_errors_total{kind="credentials_refused",protocol="ipmi"}`: 1,
		`api_requests_total{code="201",method="POST",route="/v1/nodes"}`:    3,
		`lease_takeovers_total`: 0,
	})
	samples := s.scrape()
	silent := samples[`bmc_call_errors_total{kind="no_answer",protocol="redfish"}`]
	assert.Positive(t, silent)
	assert.Greater(t, samples[`bmc_call_duration_seconds_count{protocol="redfish"}`], silent)
	assert.Positive(t, samples[`step_duration_seconds_sum{operation="clean",step="wait_for_agent"}`])

	scraped := s.expect(200, "GET", "/metrics", nil).body
	assert.NotRegexp(t, "(?i)invented|"+sulking.uuid+"|"+sulking.Name(), string(scraped))
	assert.Regexp(t, `(?s)\ngo_goroutines .*\nprocess_open_fds .*\nunironic_build_info\{`, string(scraped))
	manual, rules := readFile(t, "../docs/metrics.md"), readFile(t, alertRules)
	for _, name := range regexp.MustCompile(`unironic_\w+`).FindAllString(manual+rules, -1) {
		if !strings.HasPrefix(name, "unironic_sensor") { // Those have their own path.
			assert.Regexp(t, `\n(# TYPE )?`+name+`[ {]`, string(scraped))
		}
	}
	for _, declared := range regexp.MustCompile(`# TYPE (unironic_\w+)`).FindAllSubmatch(scraped, -1) {
		assert.Contains(t, manual, "`"+string(declared[1])+"`")
	}
	promtool(t, scraped, "check", "metrics")
}

func readFile(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestMetricsShowALostConductorAndALostDatabase(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSite(t, database.URL(), sim.Config{}, "--lease-ttl", "1h", "--power-sync-interval", "1h")
	s.front().start()
	mortal := s.conductor("mortal").start()
	held, waiting := s.addHost(sim.MachineConfig{}), s.addHost(sim.MachineConfig{})
	reached, release := held.stall(anyBMCCall)
	held.ask("manage")
	await.Receive(t, reached)
	s.killConductor(mortal)
	release(sim.Drop)
	await.Until(t, func() error {
		return await.Check(s.scrape()["live_conductors"] == 0, "the conductor counts as live")
	})

	// It serves another group, so it frees the node and leaves its work undone.
	address := freeAddress(t)
	hash, err := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	require.NoError(t, err)
	s.conductor("other", "--conductor-group", "other", "--metrics-listen", address,
		"--htpasswd-file", writeFile(t, "scraper:"+string(hash))).start()
	scraper := newClient(t, "http://"+address)
	scraper.expect(http.StatusUnauthorized, "GET", "/metrics", nil)
	scraper.user, scraper.password = "scraper", "open sesame"
	scraper.expect(http.StatusNotFound, "GET", "/v1/nodes", nil)
	scraper.awaitSample("lease_takeovers_total", 1)
	scraper.awaitSample("oldest_due_work_age_seconds", 1)
	scraper.assertSamples(map[string]float64{
		"lease_takeovers_total": 1, "live_conductors": 1, "oldest_due_poll_age_seconds": 0,
	})
	require.NoError(t, dbtest.Exec(t, s.databaseURL,
		`UPDATE node_work SET poll_at = now() - interval '1h'
			WHERE node_id = (SELECT id FROM nodes WHERE uuid = '`+waiting.uuid+`')`))
	assert.GreaterOrEqual(t, scraper.scrape()["oldest_due_poll_age_seconds"], 3600.0)

	assert.Contains(t, s.conductor("open", "--metrics-listen", ":0").refusal(), "--allow-unauthenticated")

	database.Stop()
	scraper.assertSamples(map[string]float64{"database_up": 0, "lease_takeovers_total": 1})
	for name := range s.scrape() {
		assert.False(t, strings.HasPrefix(name, "nodes"), "%s would be a guess", name)
	}
	database.Start()
	scraper.awaitSample("database_up", 1)
}
