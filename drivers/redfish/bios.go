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
	// PostgreSQL cannot store these, and some firmware pads with them.
	return new(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"))
}

func (c *operation) bios(ctx context.Context) (*biosResource, error) {
	system, err := c.system(ctx)
	if err != nil {
		return nil, err
	}
	var bios biosResource
	if bios.source, err = c.required(ctx, "BIOS settings", system.Bios, &bios); err != nil {
		return nil, err
	}
	maps.DeleteFunc(bios.Attributes, func(name string, _ json.RawMessage) bool { return strings.ContainsAny(name, "@\x00") })
	return &bios, nil
}

// BIOSSettings reads the attributes, and their registry if the BMC has one.
func (m *Machine) BIOSSettings(ctx context.Context) ([]drivers.BIOSSetting, error) {
	return run(ctx, m, "read the BIOS settings", func(c *operation) ([]drivers.BIOSSetting, error) {
		bios, err := c.bios(ctx)
		if errors.Is(err, drivers.ErrUnsupported) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		registry, err := c.registry(ctx, bios.AttributeRegistry)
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
	return run(ctx, m, "read the BIOS settings", func(c *operation) (drivers.BIOSState, error) {
		bios, err := c.bios(ctx)
		if err != nil {
			return drivers.BIOSState{}, err
		}
		state, _, err := c.biosState(ctx, bios)
		return state, err
	})
}

// biosState also returns the resource that takes changes.
func (c *operation) biosState(ctx context.Context, bios *biosResource) (drivers.BIOSState, *answer, error) {
	var pending biosResource
	home, err := c.optional(ctx, bios.Settings.SettingsObject, &pending)
	switch {
	case err != nil:
		return drivers.BIOSState{}, nil, err
	case bios.Settings.SettingsObject == "":
		home = bios.source
	case home == nil: // Some BMCs have the settings object only while something is pending.
		home = &answer{path: string(bios.Settings.SettingsObject), header: bios.source.header, body: bios.source.body}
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
			state.Messages = append(state.Messages, quote(m.words(), c.service.secrets()))
		}
	}
	return state, home, nil
}

// biosChange is a checked request.
type biosChange struct {
	bios *biosResource
	// home takes the values. They are empty if all hold or are staged.
	home      *answer
	values    map[string]any
	unapplied bool
}

// CheckBIOS checks names, types and bounds against the attributes and their registry.
func (m *Machine) CheckBIOS(ctx context.Context, want drivers.BIOSValues) error {
	return act(ctx, m, "check the BIOS settings", func(c *operation) error {
		_, err := c.planBIOS(ctx, want)
		return err
	})
}

// StageBIOS patches the settings object.
func (m *Machine) StageBIOS(ctx context.Context, want drivers.BIOSValues) (drivers.Receipt, error) {
	return run(ctx, m, "change the BIOS settings", func(c *operation) (drivers.Receipt, error) {
		change, err := c.planBIOS(ctx, want)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if len(change.values) == 0 {
			return drivers.Receipt{NeedsReboot: change.unapplied}, nil
		}
		got, err := c.patchBIOS(ctx, change.bios, change.home, change.values)
		if err != nil {
			return drivers.Receipt{}, biosJobPending(err)
		}
		return receipt(got, true), nil
	})
}

func (c *operation) planBIOS(ctx context.Context, want drivers.BIOSValues) (biosChange, error) {
	bios, err := c.bios(ctx)
	if err != nil {
		return biosChange{}, err
	}
	if len(bios.Attributes) == 0 { // Some BMCs learn them from the host at each boot.
		return biosChange{}, fmt.Errorf("%w: the BMC shows no BIOS attributes yet", drivers.ErrBusy)
	}
	state, home, err := c.biosState(ctx, bios)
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
			c.secrets = append(c.secrets, value)
		}
	}
	change := biosChange{bios: bios, home: home, unapplied: len(unapplied) > 0}
	if len(names) == 0 {
		return change, nil
	}
	registry, err := c.registry(ctx, bios.AttributeRegistry)
	if err != nil {
		return biosChange{}, err
	}
	// What is staged already goes too, in case the BMC replaces the pending values as a whole.
	change.values, err = registry.convert(append(names, unapplied...), want, bios.Attributes)
	return change, err
}

// biosJobPending recognises the refusal of a second BIOS job by its words. Only a boot runs the first.
func biosJobPending(err error) error {
	if r := refused(err); r != nil && r.mentions(secondJob...) {
		return r.as(drivers.ErrPending)
	}
	return err
}

// patchBIOS names the apply time where one is offered: without it iDRAC makes no job. Lenovo may
// offer it and then refuse it.
func (c *operation) patchBIOS(ctx context.Context, bios *biosResource, home *answer, values map[string]any) (*answer, error) {
	if slices.Contains(bios.Settings.SupportedApplyTimes, applyOnReset) {
		got, err := c.patch(ctx, home, map[string]any{"Attributes": values, settingsApplyTime: map[string]any{"ApplyTime": applyOnReset}})
		if !rejected(err) || !refused(err).mentions("ApplyTime", "PropertyUnknown") {
			return got, err
		}
	}
	return c.patch(ctx, home, map[string]any{"Attributes": values})
}

// ResetBIOS runs the ResetBios action.
func (m *Machine) ResetBIOS(ctx context.Context) (drivers.Receipt, error) {
	return run(ctx, m, "reset the BIOS settings", func(c *operation) (drivers.Receipt, error) {
		bios, err := c.bios(ctx)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if bios.Actions.Reset.Target == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: %s has no ResetBios action", drivers.ErrUnsupported, bios.source.path)
		}
		got, err := c.postNothing(ctx, bios.Actions.Reset.Target)
		if err != nil {
			return drivers.Receipt{}, biosJobPending(err)
		}
		return receipt(got, true), nil
	})
}

// postNothing runs an action that has no parameters. Dell's R630 and others want an empty object. A BMC that
// refuses that is asked with no body, which is what sushy sends first.
func (c *operation) postNothing(ctx context.Context, target string) (*answer, error) {
	got, err := c.post(ctx, target, map[string]any{})
	r := refused(err)
	if !rejected(err) || r.mentions(secondJob...) ||
		(r.status != http.StatusBadRequest && r.status != http.StatusUnsupportedMediaType) {
		return got, err
	}
	got, again := c.service.send(ctx, request{method: http.MethodPost, link: target}, c.secrets)
	if rejected(again) {
		return nil, err
	}
	return got, again
}
