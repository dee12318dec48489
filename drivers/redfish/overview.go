package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

// Overview reads the system and its first manager.
func (m *Machine) Overview(ctx context.Context) (drivers.Overview, error) {
	return run(ctx, m, "describe the system", func(op *operation) (drivers.Overview, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.Overview{}, err
		}
		overview := drivers.Overview{
			Manufacturer: cleanName(system.Manufacturer), Model: cleanName(system.Model), System: system.source.path,
			BIOSVersion: cleanName(system.BiosVersion), Login: op.service.describeLogin(),
		}
		// The rest is a nicety, which a BMC that fails here goes without.
		if root, err := op.service.serviceRoot(ctx); err == nil && overview.Model == "" { // As on NVIDIA's OpenBMC.
			overview.Model = cleanName(root.Product)
		}
		maker, _ := op.maker(ctx, system)
		var bmc manager
		if managers := system.managers(); len(managers) > 0 {
			_, _ = op.get(ctx, managers[0], &bmc)
		}
		overview.BMCVendor = cmp.Or(cleanName(maker.bmc), cleanName(bmc.Manufacturer))
		overview.BMCModel, overview.BMCVersion = cleanName(bmc.Model), cleanName(bmc.FirmwareVersion)
		return overview, nil
	})
}

func (s *service) describeLogin() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.access.username == "":
		return ""
	case s.session.token != "":
		return "a session"
	}
	return "Basic authentication"
}

// CheckPower fails as SetPower would for an action that the BMC does not offer, and writes nothing. Without listed,
// the BMC does not say, and only sending the action tells.
func (m *Machine) CheckPower(ctx context.Context, action drivers.PowerAction) (listed bool, err error) {
	return run(ctx, m, "check the power actions", func(op *operation) (bool, error) {
		system, err := op.system(ctx)
		if err != nil {
			return false, err
		}
		reset := resets[action]
		var chosen schema.ResetType
		if chosen, err = op.chooseReset(ctx, system, reset.types); err == nil {
			return op.offersReset(chosen), nil
		}
		if system.Actions.Reset.Target != "" && slices.Contains(reset.done, system.PowerState) {
			return false, nil // Some BMCs list only the resets that would change something.
		}
		return false, err
	})
}

// BootOffer is what a BMC says of its boot override.
type BootOffer struct {
	// Listed means that the BMC lists its targets. If not, BootDevices has them all.
	Listed bool
	// OnceOnly means that it has no persistent override.
	OnceOnly bool
	// TakesURL means that it has the field for the URL of an HTTP boot.
	TakesURL bool
	// CDByImport means that the virtual CD is chosen by Dell's configuration import.
	CDByImport bool
}

// BootOffer reads what SetBootOverride goes by.
func (m *Machine) BootOffer(ctx context.Context) (BootOffer, error) {
	return run(ctx, m, "read the boot settings", func(op *operation) (BootOffer, error) {
		w, err := op.newBootWrite(ctx, drivers.BootOverride{Device: drivers.BootCD})
		if err != nil {
			return BootOffer{}, err
		}
		idrac, err := w.importingIDRAC(ctx)
		return BootOffer{
			Listed: len(w.view.allowed(fieldTarget)) > 0, OnceOnly: !w.view.allows(fieldEnabled, overrideContinuous),
			TakesURL: w.view.has(fieldURL), CDByImport: idrac != nil,
		}, err
	})
}

// CDSlots names the slots that InsertMedia would try for a CD, in that order.
func (m *Machine) CDSlots(ctx context.Context) ([]string, error) {
	return run(ctx, m, "list the virtual media", func(op *operation) ([]string, error) {
		slots, err := op.rankedSlots(ctx, drivers.MediaCD)
		var ids []string
		for _, s := range slots {
			ids = append(ids, s.ID)
		}
		return ids, err
	})
}

// CheckFirmware says why an update would fail although FirmwareTransport names a way. An update does not ask.
func (m *Machine) CheckFirmware(ctx context.Context) error {
	return act(ctx, m, "find how firmware is updated", func(op *operation) error {
		switch service, err := op.updateService(ctx); {
		case err != nil:
			return err
		case service.ServiceEnabled.off():
			return fmt.Errorf("%w: the update service is disabled", drivers.ErrUnsupported)
		case service.MultipartPush == "" && service.refusesHTTP():
			return fmt.Errorf("%w: the BMC takes no upload, and does not list HTTP for fetching images", drivers.ErrUnsupported)
		}
		return nil
	})
}
