package redfish

import (
	"strings"

	"unironic/drivers"
)

// healthNamed also knows the words that BMCs use for a log entry's severity. It is empty for any other.
func healthNamed(name string) drivers.Health {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "ok", "informational", "info":
		return drivers.HealthOK
	case "warning", "caution":
		return drivers.HealthWarning
	case "critical", "fatal":
		return drivers.HealthCritical
	default:
		return ""
	}
}

func (s status) report() drivers.HealthReport {
	own, rollup := healthNamed(s.Health), healthNamed(s.HealthRollup)
	report := drivers.HealthReport{Overall: own}
	if strings.EqualFold(s.Health, string(own)) { // Ironic's field takes only the standard's words.
		report.System = own
	}
	if own == "" || rollup.Rank() > own.Rank() {
		report.Overall = rollup
	}
	switch {
	case report.Overall.Rank() == 0:
	case report.Overall == own:
		report.Evidence = "the system's Health is " + string(own)
	default:
		report.Evidence = "the system's HealthRollup is " + string(rollup)
	}
	return report
}
