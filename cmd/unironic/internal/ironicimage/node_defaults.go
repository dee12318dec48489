package ironicimage

import (
	"strings"

	"unironic/drivers/registry"
)

const bootModeOption = "OS_DEPLOY__DEFAULT_BOOT_MODE"

var interfaceOption = whole(`OS_DEFAULT__DEFAULT_(` + strings.ToUpper(strings.Join(registry.InterfaceKinds(), "|")) +
	`)_INTERFACE`)

// addNodeDefaults adds the flags for nodes that name no boot mode or no interface.
func (c *Container) addNodeDefaults(flags map[string]string) {
	flags["default-boot-mode"] = c.text(bootModeOption)
	pairs := []string{"inspect=agent"} // as in ironic-image's ironic.conf
	for _, kind := range registry.InterfaceKinds() {
		option := "OS_DEFAULT__DEFAULT_" + strings.ToUpper(kind) + "_INTERFACE"
		name := strings.ToLower(c.text(option))
		if name == "" {
			continue
		}
		// The pod ran with this under Ironic, and most of its nodes name their interfaces.
		if err := (registry.DefaultInterfaces{}).Add(kind, name); err != nil {
			c.log.Warn().Str("variable", option).Msgf("ignored: %v", err)
			continue
		}
		pairs = append(pairs, kind+"="+name)
	}
	// Our own variable comes last, and so wins for the kinds that it names.
	flags["default-interface"] = strings.Join(append(pairs, c.text("UNIRONIC_DEFAULT_INTERFACE")), ",")
}
