package drivers

import "context"

// IndicatorState is the state of a light, in Ironic's words.
type IndicatorState string

// IndicatorUnknown cannot be set.
const (
	IndicatorUnknown  IndicatorState = "unknown"
	IndicatorOn       IndicatorState = "on"
	IndicatorOff      IndicatorState = "off"
	IndicatorBlinking IndicatorState = "blinking"
)

// Indicator is one light. Ironic's API calls it ID@Component.
type Indicator struct {
	// Component is "system", "chassis" or "disk".
	Component string
	ID        string
	State     IndicatorState
	// States are those that can be set.
	States []IndicatorState
}

// Indicators reads and switches the lights that help to find a machine.
type Indicators interface {
	// Indicators lists the lights of one kind of component, or of all for "".
	Indicators(ctx context.Context, component string) ([]Indicator, error)
	// Indicator and SetIndicator fail with ErrNotFound for a light that does not exist.
	Indicator(ctx context.Context, component, id string) (Indicator, error)
	SetIndicator(ctx context.Context, component, id string, state IndicatorState) error
}
