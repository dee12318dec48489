//go:build sushy

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// None of these tests boots the agent.

func TestSushyToolsSettingsRedfishInspection(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	setField(t, "/inspect_interface", "redfish")

	provision(t, object{"target": "inspect"}, "manageable")

	var report struct {
		Inventory struct {
			Memory struct {
				MB int `json:"physical_mb"`
			}
			Interfaces []struct {
				MAC string `json:"mac_address"`
			}
		}
	}
	call(t, http.MethodGet, nodePath+"/inventory", nil, &report)
	assert.Equal(t, 2048, report.Inventory.Memory.MB)
	require.Len(t, report.Inventory.Interfaces, 1)
	assert.Equal(t, guestMAC, report.Inventory.Interfaces[0].MAC)
}

func TestSushyToolsSettingsBIOSRegistry(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	assert.Equal(t, biosSetting{Value: "Enabled", Type: "Enumeration", Allowed: []string{"Enabled", "Disabled"}},
		showBIOSSetting(t, "ProcTurboMode"))
	cores := showBIOSSetting(t, "NumCores")
	assert.Equal(t, "Integer", cores.Type)
	assert.Equal(t, []int{10, 20}, []int{cores.Lower, cores.Upper})
}

func TestSushyToolsSettingsBIOSChanges(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	// sushy-tools keeps every value as text, and spells a Boolean as Python does.
	requireValues := func(want map[string]string) {
		t.Helper()
		var bios struct{ Attributes map[string]string }
		askBMC(t, "/BIOS", &bios)
		for name, value := range want {
			require.Equal(t, value, strings.ToLower(bios.Attributes[name]), "%s at the BMC", name)
			require.Equal(t, value, strings.ToLower(showBIOSSetting(t, name).Value), "%s in the API", name)
		}
	}

	cleanWithoutAgent(t, "bios", "apply_configuration", object{"settings": []object{
		{"name": "ProcTurboMode", "value": "Disabled"},
		{"name": "QuietBoot", "value": "false"},
	}})
	requireValues(map[string]string{"ProcTurboMode": "disabled", "QuietBoot": "false"})

	cleanWithoutAgent(t, "bios", "factory_reset", object{})
	requireValues(map[string]string{"ProcTurboMode": "enabled", "QuietBoot": "true"})
}

func TestSushyToolsSettingsFirmware(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	require.Equal(t, map[string]string{"bios": "1.0.0", "bmc": "1.00"}, firmwareVersions(t))
	// sushy-tools takes any file for the next version.
	image, err := os.ReadFile(built(t, ".cache/e2e/esp.img"))
	require.NoError(t, err)

	cleanWithoutAgent(t, "firmware", "update", object{"settings": []object{
		{"component": "bios", "url": imagesURL + "/esp.img", "checksum": fmt.Sprintf("%x", sha256.Sum256(image))},
	}})

	assert.Equal(t, map[string]string{"bios": "1.1.0", "bmc": "1.00"}, firmwareVersions(t))
}

func TestSushyToolsSettingsSecureBoot(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	for _, want := range []bool{true, false} {
		changeState(t, "secure_boot", want)

		var secureBoot struct{ SecureBootEnable bool }
		askBMC(t, "/SecureBoot", &secureBoot)
		assert.Equal(t, want, secureBoot.SecureBootEnable)
	}
}

func TestSushyToolsSettingsBootMode(t *testing.T) {
	newLab(t, "redfish-virtual-media", false)
	changeState(t, "boot_mode", "bios")
	assert.Equal(t, legacy, bmcOverride(t).Mode)

	changeState(t, "boot_mode", "uefi")
	assert.Equal(t, uefi, bmcOverride(t).Mode)
}

type biosSetting struct {
	Value   string
	Type    string   `json:"attribute_type"`
	Allowed []string `json:"allowable_values"`
	Lower   int      `json:"lower_bound"`
	Upper   int      `json:"upper_bound"`
}

func showBIOSSetting(t *testing.T, name string) biosSetting {
	t.Helper()
	var answer map[string]biosSetting
	call(t, http.MethodGet, nodePath+"/bios/"+name, nil, &answer)
	return answer[name]
}

func firmwareVersions(t *testing.T) map[string]string {
	t.Helper()
	var answer struct {
		Firmware []struct {
			Component string
			Version   string `json:"current_version"`
		}
	}
	call(t, http.MethodGet, nodePath+"/firmware", nil, &answer)
	versions := map[string]string{}
	for _, firmware := range answer.Firmware {
		versions[firmware.Component] = firmware.Version
	}
	return versions
}

func cleanWithoutAgent(t *testing.T, iface, step string, args object) {
	t.Helper()
	provision(t, object{
		"target":          "clean",
		"disable_ramdisk": true,
		"clean_steps":     []object{{"interface": iface, "step": step, "args": args}},
	}, "manageable")
}

// changeState sets boot_mode or secure_boot, and waits until the node shows it and is free again.
func changeState(t *testing.T, field string, want any) {
	t.Helper()
	began := time.Now()
	call(t, http.MethodPut, nodePath+"/states/"+field, object{"target": want}, nil)
	poll := time.NewTicker(tick)
	defer poll.Stop()
	for ; ; <-poll.C {
		var node object
		call(t, http.MethodGet, nodePath, nil, &node)
		require.Empty(t, node["last_error"])
		if node[field] == want && node["reservation"] == nil {
			t.Logf("%s: %v after %s", field, want, time.Since(began).Round(time.Second))
			return
		}
		require.Less(t, time.Since(began), deployPatience, "%s is still %v", field, node[field])
	}
}
