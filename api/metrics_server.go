package api

import "net/http"

// NewMetricsServer returns a handler for /metrics alone, behind the API's authentication.
func NewMetricsServer(cfg Config) (http.Handler, error) {
	return newServer(cfg, []route{{method: http.MethodGet, pattern: metricsPath, status: http.StatusOK, handle: showMetrics}})
}
