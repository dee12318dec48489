package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"unironic/db/model"
)

// Consoles is a conductor's console.Observer.
type Consoles struct {
	open     prometheus.Gauge
	attempts *prometheus.CounterVec
	read     prometheus.Counter
}

func newConsoles(add promauto.Factory) Consoles {
	c := Consoles{
		open: add.NewGauge(prometheus.GaugeOpts{
			Name: "unironic_console_sessions", Help: "Serial consoles that this conductor has open.",
		}),
		attempts: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unironic_console_attempts_total", Help: "Attempts to open a serial console, by how they ended.",
		}, []string{"outcome"}),
		read: add.NewCounter(prometheus.CounterOpts{
			Name: "unironic_console_read_bytes_total", Help: "Output read from serial consoles, whether kept or not.",
		}),
	}
	for _, outcome := range []model.ConsoleState{
		model.ConsoleLive, model.ConsoleInUse, model.ConsoleLoginRefused, model.ConsoleHostKeyChanged,
		model.ConsoleUnsupported, model.ConsoleUnavailable,
	} {
		c.attempts.WithLabelValues(string(outcome))
	}
	return c
}

func (c Consoles) ConsoleTried(outcome model.ConsoleState) {
	if c.attempts.WithLabelValues(string(outcome)).Inc(); outcome == model.ConsoleLive {
		c.open.Inc()
	}
}

func (c Consoles) ConsoleClosed()        { c.open.Dec() }
func (c Consoles) ConsoleRead(bytes int) { c.read.Add(float64(bytes)) }
