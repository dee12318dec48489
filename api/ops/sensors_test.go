package ops_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/conductor/sensors/series"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
)

// serveSensors stores nodes with a number of temperatures each, and returns the URL of their scrape.
func serveSensors(t testing.TB, nodes, sensorsEach int) (scrapeURL, databaseURL string) {
	databaseURL = dbtest.URL(t)
	store := dbtest.Store(t, databaseURL)
	first := dbtest.Node(t, store, model.Active)
	var report drivers.SensorReport
	for i := range sensorsEach {
		report.Sensors = append(report.Sensors, drivers.Sensor{
			Kind: drivers.SensorTemperature, ID: fmt.Sprint(i, "@System.Embedded.1"), Name: fmt.Sprint("CPU Temp ", i),
			Value: new(40.0), Unit: drivers.Celsius, Health: drivers.HealthOK,
		})
	}
	require.NoError(t, dbtest.Exec(t, databaseURL, fmt.Sprintf(`
		INSERT INTO nodes OVERRIDING USER VALUE
		SELECT (json_populate_record(n, json_build_object('uuid', gen_random_uuid(), 'name', 'node-' || i))).*
		FROM nodes n, generate_series(2, %d) i;
		INSERT INTO sensor_reads (node_id, due_at) SELECT id, now() FROM nodes`, nodes)))
	result := db.SensorResult{Samples: series.Samples(report, time.Now(), nil), KeepFor: time.Hour}
	require.NoError(t, store.EndSensorRead(t.Context(), &db.SensorClaim{NodeID: first.ID}, result, time.Hour))
	require.NoError(t, dbtest.Exec(t, databaseURL, `INSERT INTO sensor_series
		SELECT metric, n.id, samples, expires_at FROM sensor_series s JOIN nodes n ON n.id <> s.node_id`))
	handler, err := api.NewMetricsServer(api.Config{Store: store})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/unironic/sensors", databaseURL
}

func beginScrape(t testing.TB, url string) *http.Response {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	return response
}

func TestAScrapeOfSensorsIsWholeAcrossBatches(t *testing.T) {
	t.Parallel()
	const nodes, sensorsEach = 400, 50 // more rows than a batch has, and more bytes
	url, databaseURL := serveSensors(t, nodes, sensorsEach)
	scrape := func(query string, status int) string {
		response := beginScrape(t, url+query)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, status, response.StatusCode)
		return string(body)
	}
	seen, metric := map[string]bool{}, ""
	for line := range strings.Lines(scrape("", 200)) {
		if seen[line] || !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, metric+"{") {
			t.Fatalf("repeated, or apart from its metric: %s", line)
		}
		if seen[line] = true; strings.HasPrefix(line, "# TYPE") {
			metric = strings.Fields(line)[2]
		}
	}
	assert.Len(t, seen, nodes*(2*sensorsEach+3)+2*5)

	assert.Equal(t, nodes, strings.Count(scrape("?names=Ironic", 200), "\nbaremetal_"))
	assert.Contains(t, scrape("?names=other", 400), "unironic or ironic")
	require.NoError(t, dbtest.Exec(t, databaseURL, `UPDATE sensor_series SET expires_at = now()`))
	assert.Contains(t, scrape("", 200), "# There are no readings")
}

func BenchmarkScrapeOfSensors(b *testing.B) {
	url, _ := serveSensors(b, 10_000, 50)
	var size, peak uint64
	var memory runtime.MemStats
	for b.Loop() {
		response := beginScrape(b, url)
		lines := bufio.NewScanner(response.Body)
		size = 0
		for count := 0; lines.Scan(); count++ {
			if size += uint64(len(lines.Bytes())); count%20_000 == 0 {
				runtime.ReadMemStats(&memory)
				peak = max(peak, memory.HeapInuse)
			}
		}
		require.NoError(b, lines.Err())
		require.NoError(b, response.Body.Close())
	}
	b.ReportMetric(float64(size)/1e6, "MB-text")
	b.ReportMetric(float64(peak)/1e6, "MB-heap")
}
