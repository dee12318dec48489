package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

// bmcManager holds the fields of a manager that are needed to restart the BMC and to set its clock.
type bmcManager struct {
	ManagerType                   string
	DateTime, DateTimeLocalOffset string
	Links                         struct{ Oem struct{ Dell dellLinks } }
	Actions                       struct {
		Reset action `json:"#Manager.Reset"`
	}

	source *answer
}

// bmc reads the system's own BMC.
func (op *operation) bmc(ctx context.Context) (*bmcManager, error) {
	system, err := op.system(ctx)
	if err != nil {
		return nil, err
	}
	return op.bmcOf(ctx, system)
}

// bmcOf prefers a manager of the type BMC, since a blade may list its enclosure's manager first.
func (op *operation) bmcOf(ctx context.Context, system *computerSystem) (*bmcManager, error) {
	links, err := op.managerLinks(ctx, system)
	if err != nil {
		return nil, err
	}
	managers, err := readParts[bmcManager](ctx, op, links, refuseGaps)
	if err != nil {
		return nil, err
	}
	if len(managers) == 0 {
		return nil, fmt.Errorf("%w: %s names no manager", drivers.ErrUnsupported, system.source.path)
	}
	isBMC := func(p part[bmcManager]) bool { return p.fields.ManagerType == "BMC" }
	found := managers[max(0, slices.IndexFunc(managers, isBMC))]
	found.fields.source = found.source
	return &found.fields, nil
}

// managerLinks falls back on the service's only manager, for a system that names none.
func (op *operation) managerLinks(ctx context.Context, system *computerSystem) ([]link, error) {
	if links := system.managers(); len(links) > 0 {
		return links, nil
	}
	root, err := op.service.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	links, err := op.optionalMembers(ctx, root.Managers)
	if len(links) != 1 {
		return nil, err
	}
	return links, nil
}

// RestartBMC runs Dell's iDRACReset, or else Manager.Reset.
func (m *Machine) RestartBMC(ctx context.Context) error {
	return act(ctx, m, "restart the BMC", func(op *operation) error {
		bmc, err := op.bmc(ctx)
		if err != nil {
			return err
		}
		defer op.service.forgetRoot() // New firmware takes effect now.
		target, err := op.dellAction(ctx, bmc.Links.Oem.Dell.CardService, "DelliDRACCardService.iDRACReset")
		if err == nil {
			_, err = op.post(ctx, target, map[string]any{"Force": "Graceful"})
			return err
		} else if !errors.Is(err, drivers.ErrUnsupported) {
			return err
		}

		reset := bmc.Actions.Reset
		if reset.Target == "" {
			return fmt.Errorf("%w: %s has no Reset action", drivers.ErrUnsupported, bmc.source.path)
		}
		allowed := reset.ResetTypes
		if len(allowed) == 0 && reset.Info != "" {
			allowed = op.resetTypes(ctx, reset.Info)
		}
		for _, resetType := range []schema.ResetType{schema.GracefulRestartResetType, schema.ForceRestartResetType} {
			if len(allowed) == 0 || slices.Contains(allowed, resetType) {
				_, err = op.post(ctx, reset.Target, map[string]any{"ResetType": resetType})
				return err
			}
		}
		return fmt.Errorf("%w: %s offers no restart, only %v", drivers.ErrUnsupported, bmc.source.path, allowed)
	})
}

// BMCReady reads the parts that come back one by one after a BMC's restart.
func (m *Machine) BMCReady(ctx context.Context) error {
	return act(ctx, m, "check that the BMC is ready", func(op *operation) error {
		system, err := op.system(ctx)
		if err != nil {
			return notReady("the system", err)
		}
		bmc, err := op.bmcOf(ctx, system)
		if err != nil && (!errors.Is(err, drivers.ErrUnsupported) || refused(err) != nil) {
			return notReady("the manager", err)
		}
		if err := op.readAdapters(ctx, system); err != nil {
			return notReady("the chassis with its network adapters", err)
		}
		if bmc == nil || bmc.Links.Oem.Dell.LCService == "" {
			return nil
		}
		status, err := op.lifecycleStatus(ctx, bmc)
		if err == nil && status.LCStatus != dellReady {
			err = fmt.Errorf("its status is %.40q", status.LCStatus)
		}
		return notReady("the Lifecycle Controller", err)
	})
}

// readAdapters looks at the first chassis only: NVIDIA's machines list dozens.
func (op *operation) readAdapters(ctx context.Context, system *computerSystem) error {
	if len(system.Links.Chassis) == 0 {
		return nil
	}
	var chassis struct{ NetworkAdapters link }
	if _, err := op.get(ctx, system.Links.Chassis[0], &chassis); err != nil || chassis.NetworkAdapters == "" {
		return err
	}
	adapters, err := op.members(ctx, chassis.NetworkAdapters)
	if err == nil {
		_, err = readParts[struct{}](ctx, op, adapters, refuseGaps)
	}
	if system.PowerState == schema.OffPowerState && absent(err) { // HPE shows adapters only while the machine is on.
		return nil
	}
	return err
}

// notReady makes every failure retryable, except a refused login.
func notReady(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case drivers.Retryable(err), errors.Is(err, drivers.ErrCredentials):
		return fmt.Errorf("%s is not ready: %w", what, err)
	}
	return fmt.Errorf("%w: %s is not ready: %s", drivers.ErrBusy, what, err.Error())
}
