package plan

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"unironic/db/model"
)

var (
	utcOffset = regexp.MustCompile(`^[-+](0\d|1[0-4]):[0-5]\d$`)
	// A time without a zone is UTC.
	clockLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04",
	}
)

// ClockRequest reads the arguments of management.set_bmc_clock. The zero time stands for "now".
func ClockRequest(requested model.RequestedStep) (to time.Time, offset string, err error) {
	if offset = model.Text(requested.Args, "datetime_local_offset"); offset != "" && !utcOffset.MatchString(offset) {
		return to, "", fmt.Errorf("datetime_local_offset is %.40q, and must have the form +02:00", offset)
	}
	given := model.Text(requested.Args, "target_datetime")
	if given == "" {
		return to, offset, nil
	}
	for _, layout := range clockLayouts {
		if to, err = time.Parse(layout, strings.Replace(strings.ToUpper(given), " ", "T", 1)); err == nil {
			return to, offset, nil
		}
	}
	return to, "", fmt.Errorf("target_datetime is %.40q, and must have the form 2026-01-31T12:00:00+00:00", given)
}

func clockSteps(_ *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	_, _, err := ClockRequest(requested)
	return Named(StepSetClock), err
}
