package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

// bmcManager is what is needed of a manager to look after the BMC itself.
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
func (c *operation) bmc(ctx context.Context) (*bmcManager, error) {
	system, err := c.system(ctx)
	if err != nil {
		return nil, err
	}
	return c.bmcOf(ctx, system)
}

// bmcOf prefers a manager of the type BMC, since a blade may list its enclosure's manager first.
func (c *operation) bmcOf(ctx context.Context, system *computerSystem) (*bmcManager, error) {
	links, err := c.managerLinks(ctx, system)
	if err != nil {
		return nil, err
	}
	managers, err := readParts[bmcManager](ctx, c, links, refuseGaps)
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
func (c *operation) managerLinks(ctx context.Context, system *computerSystem) ([]link, error) {
	if links := system.managers(); len(links) > 0 {
		return links, nil
	}
	root, err := c.service.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	links, err := c.optionalMembers(ctx, root.Managers)
	if len(links) != 1 {
		return nil, err
	}
	return links, nil
}

// RestartBMC runs Dell's iDRACReset, or else Manager.Reset.
func (m *Machine) RestartBMC(ctx context.Context) error {
	return act(ctx, m, "restart the BMC", func(c *operation) error {
		bmc, err := c.bmc(ctx)
		if err != nil {
			return err
		}
		defer c.service.forgetRoot() // New firmware takes effect now.
		target, err := c.dellAction(ctx, bmc.Links.Oem.Dell.CardService, "DelliDRACCardService.iDRACReset")
		if err == nil {
			_, err = c.post(ctx, target, map[string]any{"Force": "Graceful"})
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
			allowed = c.resetTypes(ctx, reset.Info)
		}
		for _, resetType := range []schema.ResetType{schema.GracefulRestartResetType, schema.ForceRestartResetType} {
			if len(allowed) == 0 || slices.Contains(allowed, resetType) {
				_, err = c.post(ctx, reset.Target, map[string]any{"ResetType": resetType})
				return err
			}
		}
		return fmt.Errorf("%w: %s offers no restart, only %v", drivers.ErrUnsupported, bmc.source.path, allowed)
	})
}

// BMCReady reads the parts that come back one by one after a BMC's restart.
func (m *Machine) BMCReady(ctx context.Context) error {
	return act(ctx, m, "check that the BMC is ready", func(c *operation) error {
		system, err := c.system(ctx)
		if err != nil {
			return notReady("the system", err)
		}
		bmc, err := c.bmcOf(ctx, system)
		if err != nil && (!errors.Is(err, drivers.ErrUnsupported) || refused(err) != nil) {
			return notReady("the manager", err)
		}
		if err := c.readAdapters(ctx, system); err != nil {
			return notReady("the chassis with its network adapters", err)
		}
		if bmc == nil || bmc.Links.Oem.Dell.LCService == "" {
			return nil
		}
		status, err := c.lifecycleStatus(ctx, bmc)
		if err == nil && status.LCStatus != dellReady {
			err = fmt.Errorf("its status is %.40q", status.LCStatus)
		}
		return notReady("the Lifecycle Controller", err)
	})
}

// readAdapters looks at the first chassis only: NVIDIA's machines list dozens.
func (c *operation) readAdapters(ctx context.Context, system *computerSystem) error {
	if len(system.Links.Chassis) == 0 {
		return nil
	}
	var chassis struct{ NetworkAdapters link }
	if _, err := c.get(ctx, system.Links.Chassis[0], &chassis); err != nil || chassis.NetworkAdapters == "" {
		return err
	}
	adapters, err := c.members(ctx, chassis.NetworkAdapters)
	if err == nil {
		_, err = readParts[struct{}](ctx, c, adapters, refuseGaps)
	}
	if system.PowerState == schema.OffPowerState && absent(err) { // HPE shows adapters only while the machine is on.
		return nil
	}
	return err
}

// notReady makes any failure but a refused login one that may pass.
func notReady(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case drivers.Retryable(err), errors.Is(err, drivers.ErrCredentials):
		return fmt.Errorf("%s is not ready: %w", what, err)
	}
	return fmt.Errorf("%w: %s is not ready: %s", drivers.ErrBusy, what, err.Error())
}
