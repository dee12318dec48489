package cliflag

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"unironic/drivers/registry"
)

// interfacesByKind is a flag that takes KIND=NAME, several times or separated by commas.
type interfacesByKind registry.DefaultInterfaces

// InterfacesByKind returns a flag that fills defaults.
func InterfacesByKind(defaults *registry.DefaultInterfaces) pflag.Value {
	*defaults = registry.DefaultInterfaces{}
	return interfacesByKind(*defaults)
}

func (f interfacesByKind) Set(value string) error {
	for pair := range strings.SplitSeq(strings.Trim(strings.ToLower(value), ", "), ",") {
		kind, name, paired := strings.Cut(pair, "=")
		if !paired {
			return errors.New("give KIND=NAME, such as boot=redfish-virtual-media")
		}
		kind = strings.TrimSuffix(strings.ReplaceAll(strings.TrimSpace(kind), "-", "_"), "_interface")
		if err := registry.DefaultInterfaces(f).Add(kind, strings.TrimSpace(name)); err != nil {
			return err
		}
	}
	return nil
}

func (f interfacesByKind) String() string {
	var pairs []string
	for _, kind := range slices.Sorted(maps.Keys(f)) {
		pairs = append(pairs, kind+"="+f[kind])
	}
	return strings.Join(pairs, ",")
}

func (interfacesByKind) Type() string { return "KIND=NAME" }
