package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
)

// withFacts adds the reading of BIOS settings and firmware versions, where the node has either.
func withFacts(node *model.Node, steps []model.Step) []model.Step {
	if Offers[drivers.BIOS](node, "bios") || Offers[drivers.Firmware](node, "firmware") {
		return append(steps, named(stepReadFacts)...)
	}
	return steps
}

func (r *Run) readFacts(ctx context.Context) (Result, error) {
	var firmwareErr error
	if Offers[drivers.Firmware](r.Node, "firmware") {
		firmwareErr = r.noteFirmware(ctx, "")
	}
	if !Offers[drivers.BIOS](r.Node, "bios") {
		return done, firmwareErr
	}
	settings, err := read(ctx, r, drivers.BIOS.BIOSSettings)
	if err == nil {
		err = noteFacts(r, model.FactBIOS, settings)
	}
	if err == nil && r.step().Requested != nil { // A change of the BIOS may have changed the boot mode or secure boot too.
		_, err = r.identify(ctx)
	}
	return done, errors.Join(firmwareErr, err)
}

func noteFacts[T any](r *Run, kind model.FactKind, list []T) error {
	encoded, err := json.Marshal(list)
	if err != nil {
		return fmt.Errorf("encode the %s list: %w", kind, err)
	}
	if r.Effects.Facts == nil {
		r.Effects.Facts = map[model.FactKind]json.RawMessage{}
	}
	r.Effects.Facts[kind] = encoded
	return nil
}

// recode reads a value as another type that has the same JSON.
func recode[To, From any](from From) (to To, err error) {
	encoded, err := json.Marshal(from)
	if err != nil {
		return to, err
	}
	err = model.Decode(encoded, &to)
	return to, err
}
