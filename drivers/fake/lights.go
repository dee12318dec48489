package fake

import "unironic/drivers"

// Light is an indicator of Ironic's fake management interface. It is always on, and cannot be switched.
type Light struct {
	drivers.Indicator
	// ReadOnly is what Ironic says of the light. It lists states for a read-only one too.
	ReadOnly bool
}

// Lights returns the same lights for every machine, so that they can be shown without a conductor.
func Lights() []Light {
	const on, off, blinking = drivers.IndicatorOn, drivers.IndicatorOff, drivers.IndicatorBlinking
	light := func(id, component string, readOnly bool, states ...drivers.IndicatorState) Light {
		return Light{drivers.Indicator{ID: id, Component: component, State: on, States: states}, readOnly}
	}
	return []Light{light("led-0", "chassis", true, off, on), light("led", "system", false, blinking, off, on)}
}
