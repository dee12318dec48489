package redfish

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"unironic/drivers"
)

const operationApplyTime = "@Redfish.OperationApplyTime"

// CreateVolume posts to the controller's volumes. It sends no VolumeType or Encrypted, and no size
// for "all that is left": iLO 6 refuses the first two, and a size worked out here may be too large.
func (m *Machine) CreateVolume(ctx context.Context, want drivers.NewVolume) (drivers.Receipt, error) {
	return run(ctx, m, fmt.Sprintf("create a RAID %s volume on %.100q", want.Level, want.Controller), func(c *call) (drivers.Receipt, error) {
		subsystem, err := c.subsystem(ctx, want.Controller)
		if err != nil {
			return drivers.Receipt{}, err
		}
		applyTime, err := c.volumeApplyTime(ctx, subsystem)
		if err != nil {
			return drivers.Receipt{}, err
		}
		drives, err := c.chosenDrives(ctx, subsystem, want.Drives)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if err := c.convertDellDrives(ctx, drives); err != nil {
			return drivers.Receipt{}, err
		}
		var links []map[string]link
		for _, d := range drives {
			links = append(links, map[string]link{"@odata.id": d.link})
		}
		body := map[string]any{"RAIDType": cmp.Or(raidTypes[want.Level], "RAID"+want.Level), "Links": map[string]any{"Drives": links}}
		if want.Bytes > 0 {
			body["CapacityBytes"] = want.Bytes
		}
		if want.Name != "" {
			body["Name"] = want.Name
		}
		if applyTime != "" {
			body[operationApplyTime] = applyTime
		}
		got, err := c.post(ctx, string(subsystem.Volumes), body)
		// iLO takes the name only as DisplayName.
		if want.Name != "" && rejected(err) && refused(err).mentions(`"Name"`, "#/Name", "property Name") {
			delete(body, "Name")
			body["DisplayName"] = want.Name
			got, err = c.post(ctx, string(subsystem.Volumes), body)
		}
		if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, applyTime == applyOnReset), nil
	})
}

// DeleteVolume deletes a volume that the controller lists.
func (m *Machine) DeleteVolume(ctx context.Context, controller, id string) (drivers.Receipt, error) {
	return run(ctx, m, fmt.Sprintf("delete the volume %.100q on %.100q", id, controller), func(c *call) (drivers.Receipt, error) {
		subsystem, err := c.subsystem(ctx, controller)
		if err != nil {
			return drivers.Receipt{}, err
		}
		volumes, err := c.volumes(ctx, subsystem)
		i := slices.IndexFunc(volumes, func(v part[volume]) bool { return volumeID(v) == id })
		if err != nil || i < 0 {
			return drivers.Receipt{}, err
		}
		applyTime, err := c.volumeApplyTime(ctx, subsystem)
		if err != nil {
			return drivers.Receipt{}, err
		}
		r := request{method: http.MethodDelete, link: string(volumes[i].link)}
		if applyTime != "" {
			r.body = map[string]any{operationApplyTime: applyTime}
		}
		got, err := c.service.send(ctx, r, nil)
		if notFound(err) {
			return drivers.Receipt{}, nil
		} else if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, applyTime == applyOnReset), nil
	})
}

func (c *call) subsystem(ctx context.Context, id string) (storage, error) {
	subsystems, err := c.subsystems(ctx, refuseGaps)
	if err != nil {
		return storage{}, err
	}
	var ids []string
	for _, subsystem := range subsystems {
		if storageID(subsystem) == id {
			return subsystem.fields, nil
		}
		ids = append(ids, storageID(subsystem))
	}
	return storage{}, fmt.Errorf("%w: there is no such controller, only %q", drivers.ErrInvalid, ids)
}

// volumeApplyTime is empty where the BMC offers no choice.
func (c *call) volumeApplyTime(ctx context.Context, subsystem storage) (string, error) {
	var volumes struct {
		Support struct{ SupportedValues []string } `json:"@Redfish.OperationApplyTimeSupport"`
	}
	if _, err := c.required(ctx, "volumes on this controller", subsystem.Volumes, &volumes); err != nil {
		return "", err
	}
	for _, when := range []string{applyImmediate, applyOnReset} {
		if slices.Contains(volumes.Support.SupportedValues, when) {
			return when, nil
		}
	}
	return "", nil
}

func (c *call) chosenDrives(ctx context.Context, subsystem storage, ids []string) ([]part[drive], error) {
	if len(ids) == 0 { // The BMC would choose for itself.
		return nil, fmt.Errorf("%w: no drives are named", drivers.ErrInvalid)
	}
	drives, err := readParts[drive](ctx, c, subsystem.Drives, refuseGaps)
	if err != nil {
		return nil, err
	}
	var chosen []part[drive]
	for _, id := range ids {
		i := slices.IndexFunc(drives, func(d part[drive]) bool { return driveID(d) == id })
		if i < 0 {
			return nil, fmt.Errorf("%w: the controller has no drive %.100q", drivers.ErrInvalid, id)
		}
		chosen = append(chosen, drives[i])
	}
	return chosen, nil
}

// convertDellDrives is nil once no drive is in Dell's pass-through mode, and busy until then.
func (c *call) convertDellDrives(ctx context.Context, drives []part[drive]) error {
	var ids []string
	for _, d := range drives {
		if d.fields.Oem.Dell.DellPhysicalDisk.RaidStatus == "NonRAID" {
			ids = append(ids, driveID(d))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	target := strings.TrimSuffix(string(c.links.system), "/") + "/Oem/Dell/DellRaidService/Actions/DellRaidService.ConvertToRAID"
	if _, err := c.post(ctx, target, map[string]any{"PDArray": ids}); err != nil {
		return fmt.Errorf("convert the drives %q to RAID mode: %w", ids, jobPending(err))
	}
	return fmt.Errorf("%w: the drives %q are being converted to RAID mode", drivers.ErrBusy, ids)
}

// jobPending recognises iDRAC's refusal of a second job for one controller.
func jobPending(err error) error {
	if r := refused(err); r != nil && r.mentions("STOR023", "already committed", "job already exists") {
		return r.as(drivers.ErrBusy)
	}
	return err
}
