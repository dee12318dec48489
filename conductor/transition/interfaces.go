package transition

import (
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers/registry"
)

// CompleteInterfaces fills in the hardware type's default interfaces, and refuses those that it does not have.
func CompleteInterfaces(node *model.Node) error {
	hardware, ok := registry.HardwareTypeNamed(node.Driver)
	if !ok {
		return UnknownDriver(model.Invalid, node.Driver)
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
					"The %s interface %q is not enabled for the hardware type %s. The choices are: %s.",
					kind, name, hardware.Name, strings.Join(choices, ", "))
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
	return model.Refuse(kind, "No conductor supports the driver %q. The enabled drivers are: %s.", name,
		strings.Join(names, ", "))
}
