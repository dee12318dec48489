//go:build e2e || sushy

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

type object = map[string]any

func serveImages(t *testing.T) {
	t.Helper()
	listener, err := net.Listen("tcp", ":8080")
	require.NoError(t, err)
	server := &httptest.Server{
		Listener: listener, Config: &http.Server{Handler: http.FileServer(http.Dir(built(t, ".cache/e2e")))},
	}
	server.Start()
	t.Cleanup(server.Close)
}

// startUnironic serves on IPv4, with proxy DHCP and a ready-made UEFI boot image.
func startUnironic(t *testing.T, ramdisk string) {
	t.Helper()
	serve(t, append(overIPv4(), "--deploy-kernel", imagesURL+"/vmlinuz", "--deploy-ramdisk", imagesURL+"/"+ramdisk,
		"--bootloader", imagesURL+"/esp.img")...)
}

func overIPv4() []string {
	return []string{
		"--listen", serverIP + ":6385", "--boot-listen", serverIP + ":6180", "--tftp-listen", serverIP + ":69",
		"--dhcp-interface", bridge,
	}
}

func serve(t *testing.T, flags ...string) {
	t.Helper()
	log := startLogged(t, exec.Command(built(t, "bin/unironic"), append([]string{
		"serve", "--data-dir", t.TempDir(), "--allow-unauthenticated",
		"--kernel-params", "console=ttyS0 console=ttyAMA0 quiet " + siteParameter,
	}, flags...)...), "unironic.log")
	awaitOK(t, apiURL+"/v1/drivers/redfish", log)
}

// awaitOK waits for a server that was just started with that log.
func awaitOK(t *testing.T, url, log string) {
	t.Helper()
	require.Eventually(t, func() bool {
		response, err := http.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}, bootPatience, tick, "see %s", log)
}

// call makes an API request that must succeed. The body and result may be nil.
func call(t *testing.T, method, path string, body, result any) {
	t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		require.NoError(t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequest(method, apiURL+path, &encoded) // not t.Context, which ends before the cleanups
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

func chooseDiskImage(t *testing.T) {
	t.Helper()
	image, err := os.ReadFile(built(t, ".cache/e2e/disk.qcow2"))
	require.NoError(t, err)
	setField(t, "/instance_info", object{
		"image_source":   imagesURL + "/disk.qcow2",
		"image_checksum": fmt.Sprintf("%x", sha256.Sum256(image)),
	})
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
	progress, progressed := "", began
	poll := time.NewTicker(tick)
	defer poll.Stop()
	for ; ; <-poll.C {
		var node struct {
			State      string                `json:"provision_state"`
			LastError  string                `json:"last_error"`
			CleanStep  struct{ Step string } `json:"clean_step"`
			DeployStep struct{ Step string } `json:"deploy_step"`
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
		if now := fmt.Sprint(node); now != progress {
			progress, progressed = now, time.Now()
		}
		require.Less(t, time.Since(progressed), deployPatience, "stuck at %+v", node)
	}
}

type event struct {
	Time        time.Time `json:"created_at"`
	Event, Code string
}

// events is the node's history, oldest first.
func events(t *testing.T) []event {
	t.Helper()
	var answer struct{ History []event }
	call(t, http.MethodGet, "/unironic/history?node=guest", nil, &answer)
	return answer.History
}

func history(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	for _, entry := range events(t) {
		fmt.Fprintln(&text, entry.Time.Format(time.TimeOnly), entry.Event)
	}
	return text.String()
}
