package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"unironic/drivers"
)

var ledNames = map[drivers.IndicatorState]string{
	drivers.IndicatorOn: "Lit", drivers.IndicatorOff: "Off", drivers.IndicatorBlinking: "Blinking",
}

// light is what a system, a chassis and a drive have in common. Newer BMCs have only the boolean.
type light struct {
	ID                      string `json:"Id"`
	UUID                    string
	IndicatorLED            string
	Allowed                 []string `json:"IndicatorLED@Redfish.AllowableValues"`
	LocationIndicatorActive flag
}

type indicator struct {
	drivers.Indicator
	boolean bool
	source  *answer
}

func (l light) indicator(component, id string, source *answer) []indicator {
	found := indicator{
		Indicator: drivers.Indicator{Component: component, ID: id, State: drivers.IndicatorUnknown}, source: source,
	}
	switch {
	case l.IndicatorLED != "":
		states := []drivers.IndicatorState{drivers.IndicatorBlinking, drivers.IndicatorOff, drivers.IndicatorOn}
		for _, state := range states {
			if ledNames[state] == l.IndicatorLED {
				found.State = state
			}
			if len(l.Allowed) == 0 || slices.Contains(l.Allowed, ledNames[state]) {
				found.States = append(found.States, state)
			}
		}
	case l.LocationIndicatorActive.known:
		found.boolean, found.State = true, drivers.IndicatorOff
		found.States = []drivers.IndicatorState{drivers.IndicatorOff, drivers.IndicatorOn}
		if l.LocationIndicatorActive.on {
			found.State = drivers.IndicatorOn
		}
	default:
		return nil
	}
	return []indicator{found}
}

// indicators names the lights as Ironic does: by UUID, and a drive's as "storage:drive".
func (op *operation) indicators(ctx context.Context, component string) ([]indicator, error) {
	system, err := op.system(ctx)
	if err != nil {
		return nil, err
	}
	var found []indicator
	if component == "" || component == "system" {
		var l light
		_ = decode(system.source, &l) // It decoded without error before.
		found = l.indicator("system", cmp.Or(l.UUID, op.links.system.id()), system.source)
	}
	if component == "" || component == "chassis" {
		chassis, err := readParts[light](ctx, op, system.Links.Chassis, skipGaps)
		if err != nil {
			return nil, err
		}
		for _, p := range chassis {
			found = append(found, p.fields.indicator("chassis", cmp.Or(p.fields.UUID, p.link.id()), p.source)...)
		}
	}
	if component != "" && component != "disk" {
		return found, nil
	}
	subsystems, err := op.storageOf(ctx, system, skipGaps)
	if err != nil {
		return nil, err
	}
	for _, subsystem := range subsystems {
		drives, err := readParts[drive](ctx, op, subsystem.fields.Drives, skipGaps)
		if err != nil {
			return nil, err
		}
		for _, p := range drives {
			found = append(found, p.fields.indicator("disk", storageID(subsystem)+":"+driveID(p), p.source)...)
		}
	}
	return found, nil
}

func (op *operation) indicator(ctx context.Context, component, id string) (indicator, error) {
	all, err := op.indicators(ctx, component)
	if err != nil {
		return indicator{}, err
	}
	for _, one := range all {
		if one.Component == component && strings.EqualFold(one.ID, id) {
			return one, nil
		}
	}
	return indicator{}, fmt.Errorf("%w: there is no indicator %.100q on a %.20q", drivers.ErrNotFound, id, component)
}

// Indicators lists the lights of the system, its chassis and its drives.
func (m *Machine) Indicators(ctx context.Context, component string) ([]drivers.Indicator, error) {
	return run(ctx, m, "list the indicators", func(op *operation) ([]drivers.Indicator, error) {
		all, err := op.indicators(ctx, component)
		var indicators []drivers.Indicator
		for _, one := range all {
			indicators = append(indicators, one.Indicator)
		}
		return indicators, err
	})
}

// Indicator reads one light.
func (m *Machine) Indicator(ctx context.Context, component, id string) (drivers.Indicator, error) {
	return run(ctx, m, "read an indicator", func(op *operation) (drivers.Indicator, error) {
		found, err := op.indicator(ctx, component, id)
		return found.Indicator, err
	})
}

// SetIndicator switches one light.
func (m *Machine) SetIndicator(ctx context.Context, component, id string, state drivers.IndicatorState) error {
	return act(ctx, m, "set an indicator", func(op *operation) error {
		found, err := op.indicator(ctx, component, id)
		if err != nil {
			return err
		}
		if !slices.Contains(found.States, state) {
			return fmt.Errorf("%w: its states are %v, not %.20q", drivers.ErrInvalid, found.States, state)
		}
		body := map[string]any{"IndicatorLED": ledNames[state]}
		if found.boolean {
			body = map[string]any{"LocationIndicatorActive": state == drivers.IndicatorOn}
		}
		_, err = op.patch(ctx, found.source, body)
		return err
	})
}
