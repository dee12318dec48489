//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	apiURL    = "http://" + serverIP + ":6385"
	imagesURL = "http://" + serverIP + ":8080"
	nodePath  = "/v1/nodes/guest"

	siteParameter = "e2e.site=rack-7"
)

// site is unironic, a DHCP server, an image server and one machine.
type site struct {
	machine *machine
	bmc     *bmc
}

// newSite enrols the machine and makes it available, without cleaning it.
func newSite(t *testing.T, ramdisk, bootInterface, mode string) site {
	t.Helper()
	startSiteDHCP(t)
	serveImages(t)
	s := site{machine: newMachine(t)}
	// The BMC starts in the other mode, so the node's own has to be set.
	s.bmc = newBMC(t, s.machine, map[string]string{"uefi": legacy, "bios": uefi}[mode])
	startUnironic(t, ramdisk)

	var node struct{ UUID string }
	call(t, http.MethodPost, "/v1/nodes", object{
		"name":            "guest",
		"driver":          "redfish",
		"boot_interface":  bootInterface,
		"automated_clean": false,
		"properties":      object{"cpu_arch": "x86_64", "capabilities": "boot_mode:" + mode},
		"driver_info":     object{"redfish_address": s.bmc.url, "redfish_username": bmcUser, "redfish_password": bmcPassword},
	}, &node)
	call(t, http.MethodPost, "/v1/ports", object{"node_uuid": node.UUID, "address": guestMAC}, nil)
	provision(t, object{"target": "manage"}, "manageable")
	provision(t, object{"target": "provide"}, "available")

	image, err := os.ReadFile(built(t, ".cache/e2e/disk.qcow2"))
	require.NoError(t, err)
	setField(t, "/instance_info", object{
		"image_source":   imagesURL + "/disk.qcow2",
		"image_checksum": fmt.Sprintf("%x", sha256.Sum256(image)),
	})
	return s
}

func serveImages(t *testing.T) {
	t.Helper()
	listener, err := net.Listen("tcp", serverIP+":8080")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.FileServer(http.Dir(built(t, ".cache/e2e")))}}
	server.Start()
	t.Cleanup(server.Close)
}

func startUnironic(t *testing.T, ramdisk string) {
	t.Helper()
	log := startLogged(t, exec.Command(built(t, "bin/unironic"), "serve",
		"--data-dir", t.TempDir(),
		"--listen", serverIP+":6385",
		"--allow-unauthenticated",
		"--boot-listen", serverIP+":6180",
		"--tftp-listen", serverIP+":69",
		"--dhcp-interface", bridge,
		"--deploy-kernel", imagesURL+"/vmlinuz",
		"--deploy-ramdisk", imagesURL+"/"+ramdisk,
		"--bootloader", imagesURL+"/esp.img",
		"--kernel-params", "console=ttyS0 quiet "+siteParameter,
	), "unironic.log")
	require.Eventually(t, func() bool {
		response, err := http.Get(apiURL + "/v1/drivers/redfish")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}, time.Minute, tick, "see %s", log)
}

// call makes an API request that must succeed. The body and result may be nil.
func call(t *testing.T, method, path string, body, result any) {
	t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		require.NoError(t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, apiURL+path, &encoded)
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-OpenStack-Ironic-API-Version", "latest")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Less(t, response.StatusCode, http.StatusMultipleChoices, "%s %s: %s", method, path, text)
	if result != nil {
		require.NoError(t, json.Unmarshal(text, result))
	}
}

func setField(t *testing.T, path string, value any) {
	t.Helper()
	call(t, http.MethodPatch, nodePath, []object{{"op": "add", "path": path, "value": value}}, nil)
}

// provision sends a verb and follows the node until it is in the wanted state.
func provision(t *testing.T, request object, want string) {
	t.Helper()
	require.Empty(t, attempt(t, request, want))
}

// attempt returns last_error once the node is in the wanted state.
func attempt(t *testing.T, request object, want string) string {
	t.Helper()
	began := time.Now()
	call(t, http.MethodPut, nodePath+"/states/provision", request, nil)
	poll := time.NewTicker(tick)
	defer poll.Stop()
	for ; ; <-poll.C {
		var node struct {
			State     string `json:"provision_state"`
			LastError string `json:"last_error"`
		}
		call(t, http.MethodGet, nodePath, nil, &node)
		if node.State == want {
			t.Logf("%s: %s after %s", request["target"], want, time.Since(began).Round(time.Second))
			return node.LastError
		}
		if !strings.HasSuffix(want, " failed") {
			require.Empty(t, node.LastError, "in state %s", node.State)
		}
		require.NotEqual(t, "active", node.State)
		require.Less(t, time.Since(began), deployPatience, "still in state %s", node.State)
	}
}

// history is the node's events, oldest first.
func history(t *testing.T) string {
	t.Helper()
	var answer struct{ History []struct{ Event string } }
	call(t, http.MethodGet, nodePath+"/history?detail=true", nil, &answer)
	var events bytes.Buffer
	for _, entry := range answer.History {
		fmt.Fprintln(&events, entry.Event)
	}
	return events.String()
}
