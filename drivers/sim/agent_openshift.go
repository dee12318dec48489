package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// The deploy steps of OpenShift's hardware manager. An agent that offers one reads the node as that manager does.
const (
	InstallCoreOS        = "install_coreos"
	StartAssistedInstall = "start_assisted_install"
)

// OpenShiftSteps returns both, for AgentConfig.Steps.
func OpenShiftSteps() []Step {
	return []Step{{Kind: DeployStep, Name: InstallCoreOS}, {Kind: DeployStep, Name: StartAssistedInstall}}
}

// index fails as Python's node[key] does, which a null passes.
func index(node object, keys ...string) error {
	for _, key := range keys {
		if _, present := node[key]; !present {
			return fmt.Errorf("KeyError: '%s'", key)
		}
	}
	return nil
}

func (a *agent) installCoreOS(args object) error {
	node := a.cachedNode()
	if err := cmp.Or(
		commandSpec{}.checkParams(InstallCoreOS, args), index(node, "automated_clean", "uuid", "instance_info"),
	); err != nil {
		return err
	}
	m := a.machine
	if node["automated_clean"] != false {
		m.during(a.ctx, m.deleteSoftwareRAID)
	}
	disk, err := a.chooseRootDisk()
	if err != nil {
		return err
	}
	instance := field[object](node, "instance_info")
	if field[string](instance, "configdrive") != "" {
		return errors.New("a pre-rendered configdrive cannot be used: pass it as JSON data")
	}
	written := DiskContents{Name: disk.Name, Ignition: field[object](instance, "configdrive")["user_data"]}
	return a.installSystem(written, field[string](instance, "image_source"))
}

// startAssistedInstall reads nothing of the node itself. Faults.HangingStep has it wait for a person, as the real
// one does.
func (a *agent) startAssistedInstall(args object) error {
	if err := (commandSpec{}).checkParams(StartAssistedInstall, args); err != nil {
		return err
	}
	disk, err := a.chooseRootDisk()
	if err != nil {
		return err
	}
	return a.installSystem(DiskContents{Name: disk.Name}, "")
}

// installSystem writes the image at a URL, unchecked. Without one it writes the system that the ramdisk carries.
func (a *agent) installSystem(written DiskContents, url string) (err error) {
	m := a.machine
	m.during(a.ctx, func() { m.counts.ImageWrites++ })
	if url == "" {
		written.ImageSHA256, err = sha256Of(strings.NewReader("the ramdisk's own system"))
	} else {
		err = a.web.get(a.ctx, url, nil, func(response *http.Response) (err error) {
			written.ImageSHA256, err = sha256Of(response.Body)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("coreos-installer failed with code 1: fetching '%s': %w", url, err)
	}
	m.during(a.ctx, func() { m.store(written) })
	return nil
}
