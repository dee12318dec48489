package sim

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const haltTime = 50 * time.Millisecond

// commandSpec describes a command. One that does not run in the background runs with agent.mu held.
type commandSpec struct {
	background bool
	required   []string
	optional   []string
	run        func(a *agent, params object) (object, error)
}

func commandSpecs() map[string]commandSpec {
	return map[string]commandSpec{
		"clean.get_clean_steps":        getSteps(CleanStep),
		"deploy.get_deploy_steps":      getSteps(DeployStep),
		"service.get_service_steps":    getSteps(ServiceStep),
		"clean.execute_clean_step":     executeStep(CleanStep),
		"deploy.execute_deploy_step":   executeStep(DeployStep),
		"service.execute_service_step": executeStep(ServiceStep),
		"standby.get_partition_uuids":  {run: (*agent).partitionUUIDs},
		"poll.get_hardware_info":       {run: (*agent).hardwareInfo},
		"standby.sync":                 {run: (*agent).flushDisks},
		"standby.power_off":            {background: true, run: (*agent).shutDown},
		"standby.run_image":            {background: true, run: (*agent).reboot},
		"log.collect_system_logs":      {run: (*agent).collectLogs},
		"system.lockdown":              {run: (*agent).lockDown},
		"rescue.finalize_rescue":       {optional: []string{"rescue_password", "hashed"}, run: (*agent).finalizeRescue},
		"image.install_bootloader": {
			background: true,
			required:   []string{"root_uuid"},
			optional: []string{
				"efi_system_part_uuid", "prep_boot_part_uuid", "target_boot_mode", "ignore_bootloader_failure",
			},
			run: (*agent).installBootloader,
		},
	}
}

func knownExtension(extension string) bool {
	for name := range commandSpecs() {
		if strings.HasPrefix(name, extension+".") {
			return true
		}
	}
	return false
}

// checkParams fails as a Python call with the wrong arguments does.
func (s commandSpec) checkParams(name string, params object) error {
	for _, required := range s.required {
		if _, given := params[required]; !given {
			return fmt.Errorf("%s() missing 1 required positional argument: '%s'", name, required)
		}
	}
	if unknown := unknownKey(params, slices.Concat(s.required, s.optional)...); unknown != "" {
		return fmt.Errorf("%s() got an unexpected keyword argument '%s'", name, unknown)
	}
	return nil
}

func (a *agent) partitionUUIDs(object) (object, error) {
	if a.partitions == nil {
		return object{}, nil
	}
	return a.partitions, nil
}

func (a *agent) hardwareInfo(object) (object, error) {
	return a.machine.inventory(a.machine.blockDevices(), nil), nil
}

// flushDisks has nothing to do, since simulated disks have no cache.
func (a *agent) flushDisks(object) (object, error) {
	return nil, nil
}

func (a *agent) shutDown(object) (object, error) { return a.halt(resetShutdown) }

func (a *agent) reboot(object) (object, error) { return a.halt(resetGracefulRestart) }

func (a *agent) halt(resetType string) (object, error) {
	m := a.machine
	// The real system takes a while to halt, so the caller gets its answer first.
	m.rack.spawn(func() {
		pause(a.ctx, haltTime)
		m.during(a.ctx, func() { m.reset(resetType) })
	})
	return nil, nil
}

func (a *agent) installBootloader(params object) (result object, err error) {
	m := a.machine
	m.during(a.ctx, func() {
		i := m.installedDisk()
		if i < 0 {
			err = deviceNotFound("No disk holds an image")
		} else if root := m.contents[i].Partitions.RootUUID; root != "" && params["root_uuid"] != root {
			err = deviceNotFound("No partition with UUID %v found on device %s", params["root_uuid"],
				m.contents[i].Name)
		} else {
			m.contents[i].Bootloader = true
		}
	})
	return nil, err
}

// collectLogs returns a journal that lists the commands so far, as a base64 tar.gz.
func (a *agent) collectLogs(object) (object, error) {
	journal := fmt.Appendf(nil, "simulated ironic-python-agent %s on %s\n", agentVersion, a.machine.name)
	for _, c := range a.commands {
		journal = fmt.Appendf(journal, "%s: %s\n", c.Name, c.Status)
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	headerErr := archive.WriteHeader(&tar.Header{Name: "journal", Mode: 0o644, Size: int64(len(journal))})
	_, writeErr := archive.Write(journal)
	if err := errors.Join(headerErr, writeErr, archive.Close(), compressed.Close()); err != nil {
		return nil, err
	}
	return object{"system_logs": base64.StdEncoding.EncodeToString(packed.Bytes())}, nil
}
