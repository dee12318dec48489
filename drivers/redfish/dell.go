package redfish

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unironic/drivers"
)

const dellReady = "Ready"

var pxeDevice = regexp.MustCompile(`^PxeDev\d+$`)

// dellLinks are a manager's links to Dell's own services. iDRAC 8 has only Jobs.
type dellLinks struct {
	CardService link `json:"DelliDRACCardService"`
	JobService  link `json:"DellJobService"`
	LCService   link `json:"DellLCService"`
	Jobs        link
}

// lifecycleStatus says whether the Lifecycle Controller takes jobs, and real-time RAID jobs.
type lifecycleStatus struct{ LCStatus, RTStatus string }

// dellAction finds the target of an action, named as "Service.Action", or fails with ErrUnsupported.
func (op *operation) dellAction(ctx context.Context, from link, name string) (string, error) {
	serviceName, _, _ := strings.Cut(name, ".")
	var service struct{ Actions map[string]action }
	if _, err := op.required(ctx, serviceName+", which Dell has from iDRAC 9 on", from, &service); err != nil {
		return "", err
	}
	target := service.Actions["#"+name].Target
	if target == "" {
		return "", fmt.Errorf("%w: %s has no action %s", drivers.ErrUnsupported, from, name)
	}
	return target, nil
}

func (op *operation) lifecycleStatus(ctx context.Context, bmc *bmcManager) (lifecycleStatus, error) {
	var status lifecycleStatus
	target, err := op.dellAction(ctx, bmc.Links.Oem.Dell.LCService, "DellLCService.GetRemoteServicesAPIStatus")
	if err != nil {
		return status, err
	}
	got, err := op.post(ctx, target, map[string]any{})
	if err == nil {
		err = decode(got, &status)
	}
	return status, err
}

// ClearJobs empties Dell's job queue.
func (m *Machine) ClearJobs(ctx context.Context) error {
	return act(ctx, m, "clear the job queue", func(op *operation) error {
		bmc, err := op.bmc(ctx)
		if err != nil {
			return err
		}
		target, err := op.dellAction(ctx, bmc.Links.Oem.Dell.JobService, "DellJobService.DeleteJobQueue")
		if err != nil {
			return err
		}
		_, err = op.post(ctx, target, map[string]any{"JobID": "JID_CLEARALL"})
		return err
	})
}

func isDellJob(task link) bool { return strings.HasPrefix(task.id(), "JID_") }

// findDellJob gives the job behind a task, or "". iDRAC drops the task of a firmware update once
// the image is staged, while the job waits for the reboot.
func (op *operation) findDellJob(ctx context.Context, task link) (link, error) {
	bmc, err := op.bmc(ctx)
	if errors.Is(err, drivers.ErrUnsupported) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	jobs, err := op.optionalMembers(ctx, bmc.Links.Oem.Dell.Jobs)
	if i := slices.IndexFunc(jobs, func(job link) bool { return job.id() == task.id() }); i >= 0 {
		return jobs[i], nil
	}
	return "", err
}

// dellPXEInterface returns the MAC of the port that the BIOS boots from in UEFI mode. If there are several it returns
// none, because inspection would turn pxe_enabled off on the others.
func (op *operation) dellPXEInterface(ctx context.Context, from link, nics []drivers.NetworkInterface) (string, error) {
	var bios struct{ Attributes map[string]string }
	if _, err := op.optional(ctx, from, &bios); err != nil {
		return "", err
	}
	var ports []string
	for name, value := range bios.Attributes {
		device, isSwitch := strings.CutSuffix(name, "EnDis")
		if isSwitch && value == "Enabled" && pxeDevice.MatchString(device) {
			ports = append(ports, bios.Attributes[device+"Interface"])
		}
	}
	ports = slices.Compact(ports)
	for _, nic := range nics {
		if len(ports) == 1 && nic.Name == ports[0] {
			return nic.MAC, nil
		}
	}
	return "", nil
}
