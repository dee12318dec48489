package series

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"unironic/db/model"
)

// ContentType is that of a Writer's output.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

const healthScale = ": 0 for OK, 1 for Warning, 2 for Critical."

var helps = func() map[string]string {
	helps := map[string]string{
		upMetric:                       "1 if the last reading of the node's sensors succeeded.",
		completeMetric:                 "0 if a limit or an error left some sensors out of the last good reading.",
		readAtMetric:                   "When the node's sensors were last read.",
		ironicReadAtMetric:             "When the node's sensors were last read.",
		healthMetric:                   "The BMC's verdict on a sensor or a part" + healthScale,
		"baremetal_temperature_status": "The health of a temperature" + healthScale,
		"baremetal_fan_status":         "The health of a fan" + healthScale,
		"baremetal_drive_status":       "The health of a drive" + healthScale,
		"baremetal_power_status":       "Over Redfish, the health of a power supply" + healthScale,
	}
	for _, known := range measures {
		helps[known.metric] = known.help
	}
	return helps
}()

// Writer writes one scrape.
type Writer struct {
	to     io.Writer
	metric string
	buffer []byte
}

func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// Write takes the series in the order of their metrics, over all calls.
func (w *Writer) Write(batch []model.SensorSeries) error {
	const flushAt = 64 << 10
	for i, series := range batch {
		if series.Metric != w.metric {
			w.metric = series.Metric
			w.buffer = fmt.Appendf(w.buffer, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n",
				w.metric, cmp.Or(helps[w.metric], "A reading of the BMC's sensors."))
		}
		start := series.Metric + `{node_uuid="` + series.NodeUUID + `"`
		if series.NodeName != "" {
			start += `,node_name="` + escaper.Replace(series.NodeName) + `"`
		}
		if strings.HasPrefix(series.Metric, string(Ironic)) {
			start += `,instance_uuid="` + cmp.Or(series.InstanceUUID, series.NodeUUID) + `"`
		}
		for line := range strings.Lines(series.Samples) {
			w.buffer = append(append(w.buffer, start...), line...)
		}
		if len(w.buffer) >= flushAt || i == len(batch)-1 {
			if _, err := w.to.Write(w.buffer); err != nil {
				return err
			}
			w.buffer = w.buffer[:0]
		}
	}
	return nil
}
