package redfish

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"unironic/drivers"
)

// These write UTC as +00:00, the one spelling that DateTimeLocalOffset allows.
const (
	offsetLayout   = "-07:00"
	secondsLayout  = "2006-01-02T15:04:05" + offsetLayout
	fractionLayout = "2006-01-02T15:04:05.000000" + offsetLayout
)

var offsetForm = regexp.MustCompile(`^([+-]?)([01]?\d)(?::?([0-5]\d))?$`)

// BMCClock reads the manager's DateTime.
func (m *Machine) BMCClock(ctx context.Context) (time.Time, error) {
	return run(ctx, m, "read the clock", func(op *operation) (time.Time, error) {
		bmc, err := op.bmc(ctx)
		if err != nil {
			return time.Time{}, err
		}
		return bmc.clock()
	})
}

// SetBMCClock writes the time in the zone that the BMC is to have, since a BMC may take its zone
// from the time, or refuse one that differs.
func (m *Machine) SetBMCClock(ctx context.Context, to time.Time, localOffset string) error {
	return act(ctx, m, "set the clock", func(op *operation) error {
		zone, valid := parseOffset(localOffset)
		if !valid && strings.TrimSpace(localOffset) != "" {
			return fmt.Errorf("%w: the offset from UTC is %.40q, and must be like +02:00 or -05:00",
				drivers.ErrInvalid, localOffset)
		}
		bmc, err := op.bmc(ctx)
		if err != nil {
			return err
		}
		now, err := bmc.clock()
		if bmc.DateTime == "" { // Only a missing time is an error: one that cannot be parsed can still be replaced.
			return err
		}
		body := map[string]any{}
		if !valid {
			zone = now.Location()
		} else if offset := to.In(zone).Format(offsetLayout); offset != bmc.DateTimeLocalOffset {
			body["DateTimeLocalOffset"] = offset
		}
		layout := secondsLayout
		if now.Nanosecond() != 0 {
			layout = fractionLayout
		}
		body["DateTime"] = to.In(zone).Format(layout)
		_, err = op.patch(ctx, bmc.source, body)
		return err
	})
}

// clock parses the manager's DateTime. A time without a zone is in the manager's DateTimeLocalOffset.
func (b *bmcManager) clock() (time.Time, error) {
	if b.DateTime == "" {
		return time.Time{}, fmt.Errorf("%w: the manager shows no DateTime", drivers.ErrUnsupported)
	}
	text := strings.Replace(strings.TrimSpace(b.DateTime), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
		// time.Parse would return this host's zone if the offset matched, and with it this host's daylight saving
		// rules.
		if now, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return now, nil
		}
	}
	zone, _ := parseOffset(b.DateTimeLocalOffset)
	now, err := time.ParseInLocation("2006-01-02T15:04:05", text, zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("the manager's DateTime %.60q is no time", b.DateTime)
	}
	return now, nil
}

// parseOffset takes "+05:30", "+0530", "-5", "Z" and "UTC". For anything else it gives UTC and false.
func parseOffset(text string) (*time.Location, bool) {
	const mostHours = 14
	text = strings.ToUpper(strings.TrimSpace(text))
	parts := offsetForm.FindStringSubmatch(strings.TrimPrefix(text, "UTC"))
	if parts == nil {
		return time.UTC, text == "Z" || text == "UTC"
	}
	hours, _ := strconv.Atoi(parts[2])
	minutes, _ := strconv.Atoi(parts[3]) // They may be left out.
	if hours > mostHours {
		return time.UTC, false
	}
	seconds := (hours*60 + minutes) * 60
	if parts[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone("", seconds), true
}
