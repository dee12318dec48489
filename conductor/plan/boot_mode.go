package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/boolean"
	"unironic/pxe"
)

// capability reads one of Ironic's capabilities, which may be an object, JSON text or "key:value,…".
// The instance's win over the node's.
func capability(node *model.Node, name string) string {
	holders := []model.Object{node.InstanceInfo, node.Properties}
	if name == "secure_boot" {
		// In properties, it says only that the machine supports secure boot.
		holders = holders[:1]
	}
	return capabilityIn(name, holders...)
}

func capabilityIn(name string, holders ...model.Object) string {
	for _, holder := range holders {
		capabilities, _ := holder["capabilities"].(model.Object)
		if text := model.Text(holder, "capabilities"); text != "" && model.Decode([]byte(text), &capabilities) != nil {
			capabilities = model.Object{}
			for pair := range strings.SplitSeq(text, ",") {
				key, value, _ := strings.Cut(pair, ":")
				capabilities[strings.TrimSpace(key)] = value
			}
		}
		if value := capabilities[name]; value != nil {
			return strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
		}
	}
	return ""
}

func wantsSecureBoot(node *model.Node) bool {
	secure, _ := boolean.Parse(capability(node, "secure_boot"))
	return secure
}

// RequestedBootMode is BootModeUnknown if neither the instance nor the node asks for a mode.
func RequestedBootMode(node *model.Node) drivers.BootMode {
	if wantsSecureBoot(node) {
		return drivers.BootModeUEFI
	}
	return drivers.BootMode(cmp.Or(capability(node, "boot_mode"),
		strings.ToLower(model.Text(node.InstanceInfo, "deploy_boot_mode"))))
}

// BootModeOf is the mode to boot in: the requested one, else the one last seen, else the default.
func (s Settings) BootModeOf(node *model.Node) drivers.BootMode {
	return cmp.Or(RequestedBootMode(node), drivers.BootMode(node.BootMode), s.defaultBootMode(node))
}

// instanceStates are those in which a machine must stay in the mode that its instance was installed for.
var instanceStates = []model.State{
	model.Active, model.Rescuing, model.RescueWait, model.RescueFailed, model.Rescue, model.Unrescuing,
	model.UnrescueFailed, model.Servicing, model.ServiceWait, model.ServiceHold, model.ServiceFailed,
}

func (s Settings) defaultBootMode(node *model.Node) drivers.BootMode {
	if deployed := node.Learned.DeployedBootMode; deployed != "" && slices.Contains(instanceStates, node.State) {
		return drivers.BootMode(deployed)
	}
	if pxe.NormalArch(model.Text(node.Properties, "cpu_arch")) == pxe.ArchARM { // It has no BIOS.
		return drivers.BootModeUEFI
	}
	return cmp.Or(drivers.BootMode(s.DefaultBootMode), drivers.BootModeUEFI)
}
