package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"unironic/drivers"
)

const operationApplyTime = "@Redfish.OperationApplyTime"

// secondJob holds the phrases with which iDRAC refuses a second job for one device.
var secondJob = []string{"already committed", "job already exists"}

// CreateVolume posts to the controller's volumes. It sends no VolumeType or Encrypted, and no size
// for "all that is left": iLO 6 refuses the first two, and a size worked out here may be too large.
func (m *Machine) CreateVolume(ctx context.Context, want drivers.NewVolume) (drivers.Receipt, error) {
	doing := fmt.Sprintf("create a RAID %s volume on %.100q", want.Level, want.Controller)
	return run(ctx, m, doing, func(op *operation) (drivers.Receipt, error) {
		subsystem, err := op.subsystem(ctx, want.Controller)
		if err != nil {
			return drivers.Receipt{}, err
		}
		applyTime, err := op.volumeApplyTime(ctx, subsystem)
		if err != nil {
			return drivers.Receipt{}, err
		}
		drives, err := op.chosenDrives(ctx, subsystem, want.Drives)
		if err != nil {
			return drivers.Receipt{}, err
		}
		var links []map[string]link
		for _, d := range drives {
			links = append(links, map[string]link{"@odata.id": d.link})
		}
		body := map[string]any{
			"RAIDType": cmp.Or(raidTypes[want.Level], "RAID"+want.Level), "Links": map[string]any{"Drives": links},
		}
		if want.Bytes > 0 {
			body["CapacityBytes"] = want.Bytes
		}
		if want.Name != "" {
			body["Name"] = want.Name
		}
		if applyTime != "" {
			body[operationApplyTime] = applyTime
		}
		got, err := op.post(ctx, string(subsystem.Volumes), body)
		// iLO takes the name only as DisplayName.
		if want.Name != "" && rejected(err) && refused(err).mentions(`"Name"`, "#/Name", "property Name") {
			delete(body, "Name")
			body["DisplayName"] = want.Name
			got, err = op.post(ctx, string(subsystem.Volumes), body)
		}
		if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, applyTime == applyOnReset), nil
	})
}

// DeleteVolume deletes a volume that the controller lists.
func (m *Machine) DeleteVolume(ctx context.Context, controller, id string) (drivers.Receipt, error) {
	doing := fmt.Sprintf("delete the volume %.100q on %.100q", id, controller)
	return run(ctx, m, doing, func(op *operation) (drivers.Receipt, error) {
		subsystem, err := op.subsystem(ctx, controller)
		if err != nil {
			return drivers.Receipt{}, err
		}
		members, err := op.listed(ctx, subsystem.Volumes, refuseGaps)
		if err != nil {
			return drivers.Receipt{}, err
		}
		volumes, err := findParts(ctx, op, members, volumeID, id)
		target, exists := volumes[id]
		if err != nil || !exists {
			return drivers.Receipt{}, err
		}
		applyTime, err := op.volumeApplyTime(ctx, subsystem)
		if err != nil {
			return drivers.Receipt{}, err
		}
		r := request{method: http.MethodDelete, link: string(target.link)}
		if applyTime != "" {
			r.body = map[string]any{operationApplyTime: applyTime}
		}
		got, err := op.service.send(ctx, r, nil)
		// iDRAC from 6.00.02 on offers apply times, and refuses them here with a server error.
		if no := refused(err); no != nil && applyTime != "" && no.mentions(operationApplyTime) &&
			(rejected(no) || no.mentions("SYS029")) {
			r.body = map[string]any{}
			got, err = op.service.send(ctx, r, nil)
		}
		if notFound(err) {
			return drivers.Receipt{}, nil
		} else if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, applyTime == applyOnReset), nil
	})
}

func (op *operation) subsystem(ctx context.Context, id string) (storage, error) {
	system, err := op.system(ctx)
	if err != nil {
		return storage{}, err
	}
	return op.subsystemOf(ctx, system, id)
}

func (op *operation) subsystemOf(ctx context.Context, system *computerSystem, id string) (storage, error) {
	members, err := op.listed(ctx, system.Storage, refuseGaps)
	if err != nil {
		return storage{}, err
	}
	subsystems, err := findParts(ctx, op, members, storageID, id)
	if found, exists := subsystems[id]; err != nil || exists {
		return found.fields, err
	}
	ids := slices.Sorted(maps.Keys(subsystems))
	return storage{}, fmt.Errorf("%w: there is no such controller, only %q", drivers.ErrInvalid, ids)
}

// volumeApplyTime is empty where the BMC offers no choice.
func (op *operation) volumeApplyTime(ctx context.Context, subsystem storage) (string, error) {
	var volumes struct {
		Support struct{ SupportedValues []string } `json:"@Redfish.OperationApplyTimeSupport"`
	}
	if _, err := op.required(ctx, "volumes on this controller", subsystem.Volumes, &volumes); err != nil {
		return "", err
	}
	for _, when := range []string{applyImmediate, applyOnReset} {
		if slices.Contains(volumes.Support.SupportedValues, when) {
			return when, nil
		}
	}
	return "", nil
}

func (op *operation) chosenDrives(ctx context.Context, subsystem storage, ids []string) ([]part[drive], error) {
	if len(ids) == 0 { // The BMC would choose for itself.
		return nil, fmt.Errorf("%w: no drives are named", drivers.ErrInvalid)
	}
	drives, err := findParts(ctx, op, subsystem.Drives, driveID, ids...)
	if err != nil {
		return nil, err
	}
	var chosen []part[drive]
	for _, id := range ids {
		found, exists := drives[id]
		if !exists {
			return nil, fmt.Errorf("%w: the controller has no drive %.100q", drivers.ErrInvalid, id)
		}
		chosen = append(chosen, found)
	}
	return chosen, nil
}

// jobPending turns iDRAC's refusal of a second job for one controller into ErrBusy, since the first job may end without
// a reboot.
func jobPending(err error) error {
	r := refused(err)
	if r != nil && !errors.Is(r, drivers.ErrPending) && (r.mentions("STOR023") || r.mentions(secondJob...)) {
		return r.as(drivers.ErrBusy)
	}
	return err
}
