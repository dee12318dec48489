package registry

import (
	"fmt"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
)

// unbuiltProtocol is a way to reach a BMC that Ironic has or had, and that we lack.
type unbuiltProtocol struct {
	title, addressKey string
	// names are its hardware types and interfaces. A name with a dash and more behind it counts too.
	names []string
	// driver reaches the same BMCs over Redfish, and so do the metal3 schemes, by virtual media and by network boot.
	driver, mediaScheme, networkScheme, systemPath string
}

var unbuiltProtocols = []unbuiltProtocol{
	{
		"WS-Man", "drac_address", []string{"idrac-wsman", "idrac"},
		"idrac", "idrac-virtualmedia", "idrac-redfish", "/redfish/v1/Systems/System.Embedded.1",
	},
	{
		"iLO's own protocol", "ilo_address", []string{"ilo", "ilo5"},
		"redfish", "redfish-virtualmedia", "redfish", "/redfish/v1/Systems/1",
	},
	{"iRMC's own protocol", "irmc_address", []string{"irmc"}, "redfish", "redfish-virtualmedia", "redfish", ""},
	{"iBMC's own protocol", "ibmc_address", []string{"ibmc"}, "redfish", "redfish-virtualmedia", "redfish", ""},
	{
		"XClarity's own protocol", "xclarity_manager_ip", []string{"xclarity"},
		"redfish", "redfish-virtualmedia", "redfish", "",
	},
}

func (p unbuiltProtocol) advice() string {
	return fmt.Sprintf("unironic does not speak %s. Use Redfish: the driver %s with redfish_address, redfish_username "+
		"and redfish_password. Under metal3, create the host again with the address %s://BMC%s, or with %s:// "+
		"to boot from the network", p.title, p.driver, p.mediaScheme, p.systemPath, p.networkScheme)
}

// AdviceForUnbuilt says what to use in place of a vendor's hardware type or interface. It is "" for any other name.
func AdviceForUnbuilt(name string) string {
	if name == "intel-ipmi" || name == "intel-ipmitool" {
		return "Use the driver ipmi, with the same driver_info"
	}
	for _, unbuilt := range unbuiltProtocols {
		for _, own := range unbuilt.names {
			// Of Dell's interfaces, those with a longer name than idrac are Redfish's, unless they say wsman.
			if name == own || own != "idrac" && strings.HasPrefix(name, own+"-") {
				return unbuilt.advice()
			}
		}
	}
	return ""
}

// CheckAddress refuses driver_info that lacks this protocol's address and has another's, and says which driver fits.
func (p *Protocol) CheckAddress(driverInfo map[string]any) error {
	has := func(key string) bool { return driverinfo.NewReader(driverInfo).Text(key) != "" }
	if has(p.AddressKey()) {
		return nil
	}
	for _, unbuilt := range unbuiltProtocols {
		if has(unbuilt.addressKey) {
			return fmt.Errorf("driver_info has %s and no %s, but %s", unbuilt.addressKey, p.AddressKey(),
				unbuilt.advice())
		}
	}
	if i := slices.IndexFunc(protocols, func(other *Protocol) bool { return has(other.AddressKey()) }); i >= 0 {
		other := protocols[i]
		return fmt.Errorf("driver_info %s is missing: this node's interface speaks %s, and %s is for %s. "+
			"Give the %s_ keys, or set the driver %s with --reset-interfaces", p.AddressKey(), p.Title,
			other.AddressKey(), other.Title, p.Name, other.HardwareTypes[0].Name)
	}
	return nil
}
