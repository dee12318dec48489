package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"unironic/drivers"
)

const (
	applyOnReset   = "OnReset"
	applyImmediate = "Immediate"

	settingsApplyTime = "@Redfish.SettingsApplyTime"
)

// attributes keeps each value as JSON, for its type and all its digits.
type attributes map[string]json.RawMessage

type biosResource struct {
	AttributeRegistry string
	Attributes        attributes
	Settings          struct {
		SettingsObject      link
		SupportedApplyTimes []string
		Messages            []message
	} `json:"@Redfish.Settings"`
	Actions struct {
		Reset action `json:"#Bios.ResetBios"`
	}

	source *answer
}

// attributeText is nil for null. Booleans stay in lower case, unlike Ironic's: baremetal-operator
// accepts no other spelling, and applies a setting again until it reads back the same text.
func attributeText(raw json.RawMessage) *string {
	text := string(raw)
	switch text {
	case "", "null":
		return nil
	default:
		_ = json.Unmarshal(raw, &text) // Anything but a string stays as it is.
	}
	// Some firmware pads values with NULs or invalid UTF-8, which PostgreSQL cannot store.
	return new(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"))
}

func (op *operation) bios(ctx context.Context) (*biosResource, error) {
	system, err := op.system(ctx)
	if err != nil {
		return nil, err
	}
	var bios biosResource
	if bios.source, err = op.required(ctx, "BIOS settings", system.Bios, &bios); err != nil {
		return nil, err
	}
	maps.DeleteFunc(bios.Attributes, func(name string, _ json.RawMessage) bool {
		return strings.ContainsAny(name, "@\x00")
	})
	return &bios, nil
}

// BIOSSettings reads the attributes, and their registry if the BMC has one.
func (m *Machine) BIOSSettings(ctx context.Context) ([]drivers.BIOSSetting, error) {
	return run(ctx, m, "read the BIOS settings", func(op *operation) ([]drivers.BIOSSetting, error) {
		bios, err := op.bios(ctx)
		if errors.Is(err, drivers.ErrUnsupported) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		registry, err := op.registry(ctx, bios.AttributeRegistry)
		if err != nil {
			return nil, err
		}
		var settings []drivers.BIOSSetting
		for _, name := range slices.Sorted(maps.Keys(bios.Attributes)) {
			entry := registry[name]
			settings = append(settings, entry.setting(name, bios.Attributes[name]))
		}
		return settings, nil
	})
}

// BIOSState reads the attributes and the settings object.
func (m *Machine) BIOSState(ctx context.Context) (drivers.BIOSState, error) {
	return run(ctx, m, "read the BIOS settings", func(op *operation) (drivers.BIOSState, error) {
		bios, err := op.bios(ctx)
		if err != nil {
			return drivers.BIOSState{}, err
		}
		state, _, err := op.biosState(ctx, bios)
		return state, err
	})
}

// biosState also returns the resource that takes changes.
func (op *operation) biosState(ctx context.Context, bios *biosResource) (drivers.BIOSState, *answer, error) {
	var pending biosResource
	target, err := op.optional(ctx, bios.Settings.SettingsObject, &pending)
	switch {
	case err != nil:
		return drivers.BIOSState{}, nil, err
	case bios.Settings.SettingsObject == "":
		target = bios.source
	case target == nil: // Some BMCs have the settings object only while something is pending.
		target = &answer{path: string(bios.Settings.SettingsObject), header: bios.source.header, body: bios.source.body}
	}

	state := drivers.BIOSState{Current: drivers.BIOSValues{}, Pending: drivers.BIOSValues{}}
	for _, name := range slices.Sorted(maps.Keys(bios.Attributes)) {
		value := attributeText(bios.Attributes[name])
		if value == nil {
			state.WriteOnly = append(state.WriteOnly, name)
			continue
		}
		state.Current[name] = *value
		if bytes.HasPrefix(bios.Attributes[name], []byte(`"`)) {
			state.Text = append(state.Text, name)
		}
		// HPE, Lenovo and AMI repeat every attribute in the settings object.
		if next := attributeText(pending.Attributes[name]); next != nil && *next != *value {
			state.Pending[name] = *next
		}
	}
	for _, m := range bios.Settings.Messages {
		if m.name() != "Success" && len(state.Messages) < maxCandidates {
			state.Messages = append(state.Messages, quote(m.words(), op.service.secrets()))
		}
	}
	return state, target, nil
}

// biosChange is a checked request.
type biosChange struct {
	bios *biosResource
	// target is the resource to patch with values. values is empty if every setting is applied or staged already.
	target    *answer
	values    map[string]any
	unapplied bool
}

// CheckBIOS checks names, types and bounds against the attributes and their registry.
func (m *Machine) CheckBIOS(ctx context.Context, want drivers.BIOSValues) error {
	return act(ctx, m, "check the BIOS settings", func(op *operation) error {
		_, err := op.planBIOS(ctx, want)
		return err
	})
}

// StageBIOS patches the settings object.
func (m *Machine) StageBIOS(ctx context.Context, want drivers.BIOSValues) (drivers.Receipt, error) {
	return run(ctx, m, "change the BIOS settings", func(op *operation) (drivers.Receipt, error) {
		change, err := op.planBIOS(ctx, want)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if len(change.values) == 0 {
			return drivers.Receipt{NeedsReboot: change.unapplied}, nil
		}
		got, err := op.patchBIOS(ctx, change.bios, change.target, change.values)
		if err != nil {
			return drivers.Receipt{}, biosJobPending(err)
		}
		return receipt(got, true), nil
	})
}

func (op *operation) planBIOS(ctx context.Context, want drivers.BIOSValues) (biosChange, error) {
	bios, err := op.bios(ctx)
	if err != nil {
		return biosChange{}, err
	}
	if len(bios.Attributes) == 0 { // Some BMCs learn them from the host at each boot.
		return biosChange{}, fmt.Errorf("%w: the BMC shows no BIOS attributes yet", drivers.ErrBusy)
	}
	state, target, err := op.biosState(ctx, bios)
	if err != nil {
		return biosChange{}, err
	}
	names, unapplied := state.Unstaged(want), state.Unapplied(want)
	for name, value := range want {
		writeOnly := slices.Contains(state.WriteOnly, name)
		if writeOnly {
			names = append(names, name)
		}
		if writeOnly || strings.Contains(strings.ToLower(name), "password") {
			op.secrets = append(op.secrets, value)
		}
	}
	change := biosChange{bios: bios, target: target, unapplied: len(unapplied) > 0}
	if len(names) == 0 {
		return change, nil
	}
	registry, err := op.registry(ctx, bios.AttributeRegistry)
	if err != nil {
		return biosChange{}, err
	}
	// Send the staged values again too, in case the BMC replaces all pending values with ours.
	change.values, err = registry.convert(append(names, unapplied...), want, bios.Attributes)
	return change, err
}

// biosJobPending turns the refusal of a second BIOS job into ErrPending, since the first job runs only at a boot.
func biosJobPending(err error) error {
	if r := refused(err); r != nil && r.mentions(secondJob...) {
		return r.as(drivers.ErrPending)
	}
	return err
}

// patchBIOS names the apply time where one is offered: without it iDRAC makes no job. Lenovo may
// offer it and then refuse it.
func (op *operation) patchBIOS(
	ctx context.Context, bios *biosResource, target *answer, values map[string]any,
) (*answer, error) {
	if slices.Contains(bios.Settings.SupportedApplyTimes, applyOnReset) {
		got, err := op.patch(ctx, target, map[string]any{
			"Attributes": values, settingsApplyTime: map[string]any{"ApplyTime": applyOnReset},
		})
		if !rejected(err) || !refused(err).mentions("ApplyTime", "PropertyUnknown") {
			return got, err
		}
	}
	return op.patch(ctx, target, map[string]any{"Attributes": values})
}

// ResetBIOS runs the ResetBios action.
func (m *Machine) ResetBIOS(ctx context.Context) (drivers.Receipt, error) {
	return run(ctx, m, "reset the BIOS settings", func(op *operation) (drivers.Receipt, error) {
		bios, err := op.bios(ctx)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if bios.Actions.Reset.Target == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: %s has no ResetBios action",
				drivers.ErrUnsupported, bios.source.path)
		}
		got, err := op.postNothing(ctx, bios.Actions.Reset.Target)
		if err != nil {
			return drivers.Receipt{}, biosJobPending(err)
		}
		return receipt(got, true), nil
	})
}

// postNothing runs an action that has no parameters. Dell's R630 and others want an empty object. A BMC that
// refuses that is asked with no body, which is what sushy sends first.
func (op *operation) postNothing(ctx context.Context, target string) (*answer, error) {
	got, err := op.post(ctx, target, map[string]any{})
	r := refused(err)
	if !rejected(err) || r.mentions(secondJob...) ||
		(r.status != http.StatusBadRequest && r.status != http.StatusUnsupportedMediaType) {
		return got, err
	}
	got, again := op.service.send(ctx, request{method: http.MethodPost, link: target}, op.secrets)
	if rejected(again) {
		return nil, err
	}
	return got, again
}
