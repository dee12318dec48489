package ops

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/sensors/series"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/stall"
)

// sensorScrapesAtOnce keeps scrapers from using up the database connections.
const sensorScrapesAtOnce = 4

const noReadings = "# There are no readings. Conductors need --sensor-interval, and skip nodes in enroll or maintenance.\n" +
	"# With --sensor-nodes active, which SEND_SENSOR_DATA implies, they read only deployed nodes.\n"

var sensorNames = map[string]series.Names{"": series.Ours, "unironic": series.Ours, "ironic": series.Ironic}

// Sensors serves the stored readings to Prometheus, a batch at a time.
type Sensors struct {
	catalog *catalog.Catalog
	scrapes chan struct{}
}

func NewSensors(stored *catalog.Catalog) *Sensors {
	return &Sensors{catalog: stored, scrapes: make(chan struct{}, sensorScrapesAtOnce)}
}

// Route is /unironic/sensors.
func (s *Sensors) Route() rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: "/unironic/sensors", Rule: access.ReadSystem, Status: http.StatusOK,
		Args: rest.Members{"names": rest.ShortText},
		Handle: func(r *rest.Request) (any, error) {
			names, known := sensorNames[strings.ToLower(strings.TrimSpace(r.Args.Text("names")))]
			if !known {
				return nil, rest.Invalid("The argument names must be unironic or ironic.")
			}
			return s.scrape(r, names)
		},
	}
}

// ExporterRoute is ironic-prometheus-exporter's /metrics, which asks for no password.
func (s *Sensors) ExporterRoute() rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: rest.MetricsPath, Rule: access.Open, Status: http.StatusOK,
		Handle: func(r *rest.Request) (any, error) {
			r.Rights = access.Unlimited // Only the exporter's container can reach this socket.
			return s.scrape(r, series.Ironic)
		},
	}
}

func (s *Sensors) scrape(r *rest.Request, names series.Names) (http.HandlerFunc, error) {
	select {
	case s.scrapes <- struct{}{}:
		context.AfterFunc(r.HTTP.Context(), func() { <-s.scrapes })
	default:
		return nil, model.Refuse(model.Unavailable, "%d scrapes of the sensors are under way.", sensorScrapesAtOnce)
	}
	scope := s.catalog.For(r.Caller())
	batch, err := scope.SensorSeriesAfter(r.Ctx, string(names), model.SensorSeries{})
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", series.ContentType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Vary", "Accept-Encoding")
		if len(batch) == 0 {
			_, _ = io.WriteString(w, noReadings)
			return
		}
		var out io.Writer = stall.Limit(w, rest.WriteTimeout)
		end := func() error { return nil }
		if rest.TakesGzip(request) {
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // The level is valid.
			out, end = packer, packer.Close
		}
		for writer := series.NewWriter(out); len(batch) > 0 && err == nil; {
			if err = writer.Write(batch); err == nil {
				batch, err = scope.SensorSeriesAfter(request.Context(), string(names), batch[len(batch)-1])
			}
		}
		if err != nil || end() != nil {
			panic(http.ErrAbortHandler) // Half a scrape must not pass for a whole one.
		}
	}, err
}
