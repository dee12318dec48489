package plan

import (
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
)

// WantedBIOS reads the settings argument of bios.apply_configuration.
func WantedBIOS(requested model.RequestedStep) (drivers.BIOSValues, error) {
	settings, err := objectsOf(requested, "settings", "name", "value")
	want := drivers.BIOSValues{}
	for _, setting := range settings {
		want[model.Text(setting, "name")] = fmt.Sprint(setting["value"])
	}
	return want, err
}

func biosSteps(_ *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	_, err := WantedBIOS(requested)
	return Named(StepStageBIOS, StepReadFacts), err
}
