//go:build sushy

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

const (
	sushyURL    = "http://127.0.0.1:8000"
	sushySystem = "/redfish/v1/Systems/" + guestUUID
)

// newLab starts unironic, a DHCP server, an image server and a guest behind sushy-tools, and makes the node manageable.
func newLab(t *testing.T, bootInterface string, ignoreBootDevice bool) domain {
	t.Helper()
	guest := startGuestBehindSushyTools(t, ignoreBootDevice)
	startUnironic(t, "agent.initrd")

	var node struct{ UUID string }
	call(t, http.MethodPost, "/v1/nodes", object{
		"name":               "guest",
		"driver":             "redfish",
		"boot_interface":     bootInterface,
		"bios_interface":     "redfish",
		"firmware_interface": "redfish",
		"properties":         object{"capabilities": "boot_mode:uefi"},
		"driver_info": object{
			"redfish_address":   sushyURL,
			"redfish_system_id": sushySystem,
			"redfish_username":  bmcUser,
			"redfish_password":  bmcPassword,
			// The test network has no switch to wait for.
			"kernel_append_params": "%default% ipa-lldp-timeout=1",
		},
	}, &node)
	call(t, http.MethodPost, "/v1/ports", object{"node_uuid": node.UUID, "address": guestMAC}, nil)
	log := createLog(t, "history.log")
	t.Cleanup(func() { fmt.Fprint(log, history(t)) })
	provision(t, object{"target": "manage"}, "manageable")
	return guest
}

// startGuestBehindSushyTools also starts the DHCP server and the image server.
func startGuestBehindSushyTools(t *testing.T, ignoreBootDevice bool) domain {
	t.Helper()
	source := os.Getenv("SUSHY_TOOLS")
	require.FileExists(t, filepath.Join(source, "sushy_tools/emulator/main.py"),
		"set SUSHY_TOOLS to the absolute path of sushy-tools' source")
	startSiteDHCP(t)
	serveImages(t)
	guest := newDomain(t, ignoreBootDevice)
	startSushyTools(t, source, guest.uri, ignoreBootDevice)
	return guest
}

func startSushyTools(t *testing.T, source, libvirtURI string, ignoreBootDevice bool) {
	t.Helper()
	dir := t.TempDir()
	users, config := filepath.Join(dir, "htpasswd"), filepath.Join(dir, "emulator.conf")
	digest, err := bcrypt.GenerateFromPassword([]byte(bmcPassword), bcrypt.MinCost)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%s:%s\n", bmcUser, digest), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
SUSHY_EMULATOR_AUTH_FILE = %q
SUSHY_EMULATOR_IGNORE_BOOT_DEVICE = %s
SUSHY_EMULATOR_BOOT_LOADER_MAP = {"UEFI": {"x86_64": %q}, "Legacy": {"x86_64": %q}}
SUSHY_EMULATOR_SECURE_BOOT_ENABLED_NVRAM = %q
SUSHY_EMULATOR_SECURE_BOOT_DISABLED_NVRAM = %q
`, users, map[bool]string{true: "True", false: "False"}[ignoreBootDevice],
		uefiCode, biosCode, secureBootVariables, plainVariables), 0o600))

	// Debian's own Python is the one that has Debian's modules. -B leaves the source folder as it is.
	emulator := exec.Command("/usr/bin/python3", "-B", "-m", "sushy_tools.emulator.main",
		"--config", config, "--interface", "127.0.0.1", "--port", "8000", "--libvirt-uri", libvirtURI)
	// Its state and its downloads go to TMPDIR. Other variables could point it at another libvirt, or at a proxy.
	emulator.Env = []string{"PYTHONPATH=" + source, "TMPDIR=" + dir}
	log := startLogged(t, emulator, "sushy-tools.log")
	awaitOK(t, sushyURL+"/redfish/v1/", log)
}

// askBMC reads a resource of the guest from sushy-tools itself.
func askBMC(t *testing.T, path string, resource any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, sushyURL+sushySystem+path, nil)
	require.NoError(t, err)
	request.SetBasicAuth(bmcUser, bmcPassword)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode, "GET %s", request.URL)
	require.NoError(t, json.NewDecoder(response.Body).Decode(resource))
}

func bmcOverride(t *testing.T) override {
	t.Helper()
	var system struct{ Boot override }
	askBMC(t, "", &system)
	return system.Boot
}
