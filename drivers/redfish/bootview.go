package redfish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

const (
	fieldTarget  = "BootSourceOverrideTarget"
	fieldEnabled = "BootSourceOverrideEnabled"
	fieldMode    = "BootSourceOverrideMode"
	fieldURL     = "HttpBootUri"

	allowableSuffix = "@Redfish.AllowableValues"

	overrideOff        = string(schema.DisabledBootSourceOverrideEnabled)
	overrideOnce       = string(schema.OnceBootSourceOverrideEnabled)
	overrideContinuous = string(schema.ContinuousBootSourceOverrideEnabled)

	targetNone = string(schema.NoneBootSourceOverrideTarget)
	// targetUsbCd is Supermicro's own.
	targetUsbCd = "UsbCd"
)

var (
	bootDevices = []drivers.BootDevice{
		drivers.BootPXE, drivers.BootDisk, drivers.BootCD, drivers.BootSetup, drivers.BootUEFIHTTP,
	}
	bootTargets = map[drivers.BootDevice]schema.BootSourceOverrideTarget{
		drivers.BootPXE:      schema.PxeBootSourceOverrideTarget,
		drivers.BootDisk:     schema.HddBootSourceOverrideTarget,
		drivers.BootCD:       schema.CdBootSourceOverrideTarget,
		drivers.BootSetup:    schema.BiosSetupBootSourceOverrideTarget,
		drivers.BootUEFIHTTP: schema.UefiHTTPBootSourceOverrideTarget,
	}
	bootModes = map[string]drivers.BootMode{
		string(schema.UEFIBootSourceOverrideMode):   drivers.BootModeUEFI,
		string(schema.LegacyBootSourceOverrideMode): drivers.BootModeBIOS,
	}
	modeNames = map[drivers.BootMode]string{
		drivers.BootModeUEFI: string(schema.UEFIBootSourceOverrideMode),
		drivers.BootModeBIOS: string(schema.LegacyBootSourceOverrideMode),
	}
)

// bootFields is a Boot object. It is kept whole because it matters whether a field is there at all.
type bootFields map[string]any

func (b bootFields) has(field string) bool {
	_, value := b[field]
	_, choices := b[field+allowableSuffix]
	return value || choices
}

func (b bootFields) text(field string) string {
	text, _ := b[field].(string)
	return text
}

func (b bootFields) allowed(field string) []string {
	list, _ := b[field+allowableSuffix].([]any)
	var values []string
	for _, item := range list {
		if text, ok := item.(string); ok {
			values = append(values, text)
		}
	}
	return values
}

// bootView is the override as the system and its settings object show it together.
type bootView struct {
	system *computerSystem
	// settings is empty if there is no settings object, or it has no override fields (Lenovo).
	settings computerSystem
}

func (op *operation) bootView(ctx context.Context) (*bootView, error) {
	system, err := op.system(ctx)
	if err != nil {
		return nil, err
	}
	view := &bootView{system: system}
	if from := system.Settings.SettingsObject; from != "" {
		settings, err := op.readSystem(ctx, from)
		if err != nil && !absent(err) {
			return nil, err
		}
		fields := []string{fieldTarget, fieldEnabled, fieldMode, fieldURL}
		if err == nil && slices.ContainsFunc(fields, settings.Boot.has) {
			view.settings = *settings
		}
	}
	return view, nil
}

// value returns a field's pending value, or else the current one. A settings object with no override is ignored, since
// some BMCs empty it as soon as they have applied it.
func (v *bootView) value(field string) string {
	pending := v.settings.Boot
	idle := pending.text(fieldEnabled) == overrideOff || pending.text(fieldTarget) == targetNone
	if value := pending.text(field); value != "" && (!idle || field == fieldMode) {
		return value
	}
	return v.system.Boot.text(field)
}

func (v *bootView) has(field string) bool {
	return v.system.Boot.has(field) || v.settings.Boot.has(field)
}

// allowed looks in both places: iDRAC10 and AMI list the values only on the settings object.
func (v *bootView) allowed(field string) []string {
	values := v.system.Boot.allowed(field)
	for _, value := range v.settings.Boot.allowed(field) {
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// allows reports whether the BMC lists the value for the field, or lists no values at all.
func (v *bootView) allows(field, value string) bool {
	allowed := v.allowed(field)
	return len(allowed) == 0 || slices.Contains(allowed, value)
}

func (v *bootView) checkMode(name string) error {
	if !v.allows(fieldMode, name) {
		return fmt.Errorf("%w: the BMC has no boot mode %s, only %v",
			drivers.ErrUnsupported, name, v.allowed(fieldMode))
	}
	return nil
}

// target returns the BMC's name for a device, if it has one.
func (v *bootView) target(device drivers.BootDevice) (string, bool) {
	if device == drivers.BootNone {
		return targetNone, true
	}
	// On Supermicro only UsbCd boots virtual media, except on this model.
	if device == drivers.BootCD && slices.Contains(v.allowed(fieldTarget), targetUsbCd) &&
		!strings.Contains(strings.ToUpper(v.system.Model), "ARS-111GL-NHR") {
		return targetUsbCd, true
	}
	target, known := bootTargets[device]
	return string(target), known && v.allows(fieldTarget, string(target))
}

func (v *bootView) override() drivers.BootOverride {
	override := drivers.BootOverride{Mode: bootModes[v.value(fieldMode)]}
	if v.value(fieldEnabled) == overrideOff {
		return override
	}
	target := v.value(fieldTarget)
	for device, name := range bootTargets {
		if target == string(name) || (target == targetUsbCd && device == drivers.BootCD) {
			override.Device, override.Persistent = device, v.value(fieldEnabled) == overrideContinuous
		}
	}
	if override.Device == drivers.BootUEFIHTTP {
		override.URL = v.value(fieldURL)
	}
	return override
}

// BootDevices lists the devices that the BMC allows, or all if it does not say.
func (m *Machine) BootDevices(ctx context.Context) ([]drivers.BootDevice, error) {
	return run(ctx, m, "list the boot devices", func(op *operation) ([]drivers.BootDevice, error) {
		view, err := op.bootView(ctx)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(slices.Clone(bootDevices), func(device drivers.BootDevice) bool {
			_, allowed := view.target(device)
			return !allowed || !view.bootable()
		}), nil
	})
}

func (v *bootView) bootable() bool {
	return v.system.Boot != nil || v.settings.Boot != nil
}

// BootOverride reads the override. A target that Ironic has no name for reads as none.
func (m *Machine) BootOverride(ctx context.Context) (drivers.BootOverride, error) {
	return run(ctx, m, "read the boot override", func(op *operation) (drivers.BootOverride, error) {
		view, err := op.bootView(ctx)
		if err != nil {
			return drivers.BootOverride{}, err
		}
		return view.override(), nil
	})
}
