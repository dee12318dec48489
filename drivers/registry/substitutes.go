package registry

import (
	"fmt"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
)

// SubstituteDriver picks a hardware type for an imported node whose driver is not built. It goes by which protocol's
// address driver_info has. The error says what to add there.
func SubstituteDriver(driver string, driverInfo map[string]any) (HardwareType, error) {
	var titles, keys []string
	for _, protocol := range protocols {
		if driverinfo.NewReader(driverInfo).Text(protocol.AddressKey()) != "" {
			same := slices.IndexFunc(protocol.HardwareTypes, func(t HardwareType) bool { return t.Name == driver })
			return protocol.HardwareTypes[max(same, 0)], nil
		}
		titles, keys = append(titles, protocol.Title), append(keys, protocol.AddressKey())
	}
	return HardwareType{}, fmt.Errorf("If the BMC speaks %s, add %s, a user name and a password to driver_info",
		strings.Join(titles, " or "), strings.Join(keys, " or "))
}

// SubstituteInterface picks the one among the choices that is most like an interface that is not built.
func SubstituteInterface(kind, name string, choices []string) string {
	nearest := choices[0]
	for _, choice := range slices.Backward(choices) {
		if choice == "no-"+kind || choice == "direct" {
			nearest = choice
		}
	}
	for _, family := range []string{"pxe", "ipxe", "virtual-media", "redfish"} {
		alike := func(choice string) bool { return choice == family || strings.HasSuffix(choice, "-"+family) }
		if i := slices.IndexFunc(choices, alike); i >= 0 && alike(name) {
			nearest = choices[i]
		}
	}
	return nearest
}
