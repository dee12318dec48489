package ironicimage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"unironic/conductor/sensors/series"
	"unironic/internal/stall"
)

const (
	// exporterSocket is where the ironic container serves the readings. The exporter's has no volume but /shared.
	exporterSocket = "/shared/sensors.sock"
	// exporterPatience is shorter than the timeout of ironic-standalone-operator's readiness probe.
	exporterPatience = 3 * time.Second
	exporterStall    = time.Minute

	sendSensorsOption    = "OS_SENSOR_DATA__SEND_SENSOR_DATA"
	sensorIntervalOption = "OS_SENSOR_DATA__INTERVAL"
	undeployedOption     = "OS_SENSOR_DATA__ENABLE_FOR_UNDEPLOYED_NODES"
	nodeSensorsOption    = "OS_SENSOR_DATA__ENABLE_FOR_NODES"
)

func (c *Container) addSensors(flags map[string]string) {
	if !c.enabled(false, sendSensorsOption, "SEND_SENSOR_DATA") || !c.enabled(true, nodeSensorsOption) {
		return
	}
	interval := c.seconds(160, sensorIntervalOption)
	if interval == 0 {
		c.refuse("%s must be at least 1", sensorIntervalOption)
	}
	flags["sensor-interval"] = interval.String()
	if !c.enabled(false, undeployedOption) {
		flags["sensor-nodes"] = "active"
	}
}

// RunExporter passes scrapes of /metrics on to the ironic container. If that gives no readings, the answer is still 200,
// because the whole pod is not ready without it.
func (c *Container) RunExporter(ctx context.Context) error {
	address := net.JoinHostPort(cmp.Or(strings.Trim(c.text("FLASK_RUN_HOST"), "[]"), "0.0.0.0"),
		c.port(9608, "FLASK_RUN_PORT"))
	if err := c.refusal(); err != nil {
		return err
	}
	var failing atomic.Bool
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = &url.URL{Scheme: "http", Host: "localhost", Path: "/metrics"}, ""
			r.Out.Header = http.Header{"Accept-Encoding": r.In.Header.Values("Accept-Encoding")}
		},
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", c.path(exporterSocket))
			},
			DisableKeepAlives: true, DisableCompression: true, ResponseHeaderTimeout: exporterPatience,
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("it answers %s", response.Status)
			}
			failing.Store(false)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			const why = "the ironic container gives no readings; it must be running, with SEND_SENSOR_DATA=true"
			if !failing.Swap(true) {
				c.log.Warn().Err(err).Msg(why)
			}
			w.Header().Set("Content-Type", series.ContentType)
			fmt.Fprintln(w, "#", why)
		},
		ErrorLog: log.New(io.Discard, "", 0), // A probe hangs up early, which is no error.
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(stall.Limit(w, exporterStall), r)
	})
	server := &http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: probeTimeout, IdleTimeout: exporterStall}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	c.log.Info().Str("address", address).Msg("serving unironic's sensor readings at /metrics")
	err := server.ListenAndServe()
	return cmp.Or(ctx.Err(), err)
}
