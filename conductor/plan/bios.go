package plan

import (
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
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

// FakeBIOS is all the settings that the fake interface has after one of its steps.
func FakeBIOS(requested model.RequestedStep) ([]drivers.BIOSSetting, error) {
	settings := []drivers.BIOSSetting{}
	if list, isList := requested.Args["settings"].([]any); requested.String() == nameResetBIOS || isList && len(list) == 0 {
		return settings, nil
	}
	given, err := objectsOf(requested, "settings", "name", "value")
	for _, item := range given {
		setting := drivers.BIOSSetting{Name: model.Text(item, "name")}
		if !redact.NamesSecret(setting.Name) { // Settings are not stored encrypted.
			setting.Value = new(fmt.Sprint(item["value"]))
		}
		settings = append(settings, setting)
	}
	return settings, err
}

func biosSteps(_ *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	_, err := WantedBIOS(requested)
	return Named(StepStageBIOS, StepReadFacts), err
}
