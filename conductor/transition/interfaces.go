package transition

import (
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers/registry"
)

// CompleteInterfaces fills in the default interfaces, and refuses those that the hardware type does not have. The
// policy is that of the node's conductors, or nil.
func CompleteInterfaces(node *model.Node, policy *model.ConductorPolicy) error {
	hardware, ok := registry.HardwareTypeNamed(node.Driver)
	if !ok {
		return UnknownDriver(model.Invalid, node.Driver)
	}
	if policy != nil {
		hardware = hardware.Preferring(policy.DefaultInterfaces)
	}
	if node.Interfaces == nil {
		node.Interfaces = map[string]string{}
	}
	for _, kind := range registry.InterfaceKinds() {
		choices := hardware.Interfaces[kind]
		if node.Interfaces[kind] == "" {
			node.Interfaces[kind] = choices[0]
		}
		for _, name := range []string{node.Interfaces[kind], node.Interface(kind)} {
			if !slices.Contains(choices, name) {
				return model.Refuse(model.Invalid,
					"The %s interface %q is not enabled for the hardware type %s. The choices are: %s.%s",
					kind, name, hardware.Name, strings.Join(choices, ", "), insteadOf(name))
			}
		}
	}
	return nil
}

// UnknownDriver is the refusal for a hardware type that is not built.
func UnknownDriver(kind model.RefusalKind, name string) error {
	var names []string
	for _, hardware := range registry.HardwareTypes() {
		names = append(names, hardware.Name)
	}
	return model.Refuse(kind, "No conductor supports the driver %q. The enabled drivers are: %s.%s", name,
		strings.Join(names, ", "), insteadOf(name))
}

func insteadOf(name string) string {
	if advice := registry.AdviceForUnbuilt(name); advice != "" {
		return " " + advice + "."
	}
	return ""
}
