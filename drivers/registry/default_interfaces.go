package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DefaultInterfaces maps a kind of interface to the one that the operator prefers, for nodes that name none.
type DefaultInterfaces map[string]string

// Add refuses a kind or a name that no hardware type has.
func (d DefaultInterfaces) Add(kind, name string) error {
	if !slices.Contains(interfaceKinds, kind) {
		return fmt.Errorf("%q is not a kind of interface; the kinds are %s", kind, strings.Join(interfaceKinds, ", "))
	}
	var choices []string
	for _, hardware := range hardwareTypes {
		choices = append(choices, hardware.Interfaces[kind]...)
	}
	if slices.Sort(choices); !slices.Contains(choices, name) {
		return fmt.Errorf("there is no %s interface %q; the choices are %s", kind, name,
			strings.Join(slices.Compact(choices), ", "))
	}
	d[kind] = name
	return nil
}

// Preferring returns the type with these defaults. Where it lacks one, it takes Dell's name for the same interface, or
// keeps its own default.
func (t HardwareType) Preferring(defaults DefaultInterfaces) HardwareType {
	t.Interfaces = maps.Clone(t.Interfaces)
	for kind, name := range defaults {
		choices := t.Interfaces[kind]
		for _, spelling := range []string{name, dellPrefix + name} {
			if i := slices.Index(choices, spelling); i >= 0 {
				t.Interfaces[kind] = slices.Concat([]string{spelling}, choices[:i], choices[i+1:])
				break
			}
		}
	}
	return t
}
