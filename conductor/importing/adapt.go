package importing

import (
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/redact"
)

// adapt turns a node as Ironic shows it into one of ours, and notes what differs.
func (im *Import) adapt() error {
	node := im.theirs.Node
	if strings.HasPrefix(model.Text(node.DriverInfo, "content"), "** Redacted") {
		return model.Refuse(model.Invalid, "Ironic hides its driver_info from this user. Import as an administrator.")
	}
	if err := im.adaptDriver(); err != nil {
		return err
	}
	im.dropSecrets()
	if err := transition.CompleteInterfaces(node, nil); err != nil {
		return err
	}
	node.MachineIdentities = plan.ConfiguredIdentities(node)
	node.ConsoleEnabled = node.ConsoleEnabled && node.Interface("console") != "no-console"
	if node.ConsoleEnabled && node.UsesSocat() {
		im.note("Its console is enabled, and gets a new URL from a conductor that has --socat-listen.")
	}
	if lifecycle.KindOf(node.State) == lifecycle.Stable {
		node.TargetState = model.NoState
	}
	if !node.Maintenance {
		node.MaintenanceReason, node.Fault = nil, model.NoFault
	}
	// Ironic repeats a power fault's text in last_error. When the fault ends we clear only our own wording, so
	// Ironic's would stay for ever.
	if node.Fault == model.PowerFailure && node.MaintenanceReason != nil && node.LastError == *node.MaintenanceReason {
		node.LastError = ""
	}
	instanceDown := []model.State{model.Rescue, model.RescueFailed, model.UnrescueFailed, model.ServiceFailed}
	node.Learned.InstanceDown = slices.Contains(instanceDown, node.State)
	if node.State == model.Rescue || node.State == model.Active && node.Interface("deploy") == "ramdisk" {
		im.note("It runs from files that the old Ironic serves. Keep that web server until it is rebuilt, " +
			"unrescued or undeployed.")
	}
	return nil
}

func (im *Import) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

// adaptDriver replaces a driver whose protocol we lack only if driver_info names another way to the BMC.
func (im *Import) adaptDriver() error {
	node := im.theirs.Node
	hardware, known := registry.HardwareTypeNamed(node.Driver)
	power := node.Interface("power")
	if !known || power != "" && !slices.Contains(hardware.Interfaces["power"], power) {
		var advice error
		if hardware, advice = registry.SubstituteDriver(node.Driver, node.DriverInfo); advice != nil {
			return model.Refuse(model.Unsupported,
				"The driver %s with the power interface %s is not supported. %v in Ironic, and import again.",
				node.Driver, power, advice)
		}
		if hardware.Name != node.Driver {
			im.note("The driver %s became %s.", node.Driver, hardware.Name)
		}
		node.Driver = hardware.Name
	}
	for _, kind := range registry.InterfaceKinds() {
		node.Interfaces[kind] = im.adaptInterface(kind, node.Interfaces[kind], hardware.Interfaces[kind])
		if override := model.Text(node.InstanceInfo, kind+"_interface"); override != "" {
			node.InstanceInfo[kind+"_interface"] = im.adaptInterface(kind, override, hardware.Interfaces[kind])
		}
	}
	return nil
}

// consequences are what an operator must know when an interface of a kind is replaced.
var consequences = map[string]string{
	"network": " Nothing moves its switch ports between networks any more.",
	"storage": " It cannot boot from a volume.",
	"deploy":  " Check its instance_info before the next deploy.",
}

func (im *Import) adaptInterface(kind, name string, choices []string) string {
	switch {
	case name == "": // an old Ironic has none of this kind
		return choices[0]
	case slices.Contains(choices, name):
		return name
	}
	nearest := registry.SubstituteInterface(kind, name, choices)
	text := fmt.Sprintf("The %s interface %s became %s.%s", kind, name, nearest, consequences[kind])
	if !slices.Contains(im.Notes, text) {
		im.Notes = append(im.Notes, text)
	}
	return nearest
}

// dropSecrets removes what Ironic has masked. The BMC's password is filled in, or marked as awaited.
func (im *Import) dropSecrets() {
	info, key := im.theirs.Node.DriverInfo, plan.PasswordKey(im.theirs.Node)
	// If the source is a unironic, it may itself be waiting for the password.
	hidden := key != "" && (redact.HoldsMask(info[key]) || plan.AwaitedPassword(im.theirs.Node) != nil)
	delete(info, plan.AwaitedKey)
	if hidden {
		delete(info, key)
	}
	for _, path := range redact.DropMasked(info) {
		im.note("Ironic hides driver_info.%s, so it was left out.", path)
	}
	if hidden && im.theirs.Password != "" {
		info[key] = im.theirs.Password
	} else if hidden {
		info[plan.AwaitedKey] = key
	}

	for _, path := range redact.DropMasked(im.theirs.Node.InstanceInfo) {
		switch path {
		case "image_url": // Ironic's own copy of image_source
		case transition.ConfigDriveKey:
			im.note("Ironic hides the config drive. Give it again with a rebuild.")
		default:
			im.note("Ironic hides instance_info.%s, so it was left out.", path)
		}
	}
	for _, target := range im.theirs.Parts.Targets {
		for _, path := range redact.DropMasked(target.Properties) {
			im.note("Ironic hides properties.%s of a volume target, so it was left out.", path)
		}
	}
}
