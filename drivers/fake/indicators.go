package fake

import "unironic/drivers"

// Indicators lists a fake machine's lights. They are always on, and none can be switched.
func Indicators() []drivers.Indicator {
	return []drivers.Indicator{
		{Component: "chassis", ID: "led-0", State: drivers.IndicatorOn, States: []drivers.IndicatorState{drivers.IndicatorOff, drivers.IndicatorOn}},
		{
			Component: "system", ID: "led", State: drivers.IndicatorOn,
			States: []drivers.IndicatorState{drivers.IndicatorBlinking, drivers.IndicatorOff, drivers.IndicatorOn},
		},
	}
}
