package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func (r *Run) readFacts(ctx context.Context) (Result, error) {
	var firmwareErr error
	if plan.Offers[drivers.Firmware](r.Node, "firmware") {
		firmwareErr = r.noteFirmware(ctx, "")
	}
	if !plan.Offers[drivers.BIOS](r.Node, "bios") {
		return done, firmwareErr
	}
	settings, err := read(ctx, r, drivers.BIOS.BIOSSettings)
	if err == nil {
		err = r.noteBIOS(ctx, settings)
	}
	// A change of the BIOS may have changed the boot mode or secure boot too.
	if err == nil && r.step().Requested != nil {
		_, err = r.identify(ctx)
	}
	return done, errors.Join(firmwareErr, err)
}

// setFakeBIOS keeps the settings of the fake interface, which has no machine to read them from.
func (r *Run) setFakeBIOS(ctx context.Context) (Result, error) {
	settings, err := plan.FakeBIOS(*r.step().Requested)
	if err != nil {
		return done, err
	}
	return done, r.noteBIOS(ctx, settings)
}

func (r *Run) noteFacts(kind model.FactKind, content any) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return fmt.Errorf("encode the %s facts: %w", kind, err)
	}
	if r.Effects.Facts == nil {
		r.Effects.Facts = map[model.FactKind]json.RawMessage{}
	}
	r.Effects.Facts[kind] = encoded
	return nil
}
