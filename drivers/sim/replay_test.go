package sim

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const smallRecording = `{
 "/redfish/v1/": {"Name": "Rück"},
 "/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/a%20b"}]},
 "/redfish/v1/Systems/a%20b": {"Big": 12345678901234567890},
 "/redfish/v1/Broken": {"@Unironic.Status": 503, "error": {"message": "Later."}}
}`

func readText(t *testing.T, text string) (Recording, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bmc.json")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return ReadRecording(file)
}

func TestRecordingIsReadAsItWasSaved(t *testing.T) {
	t.Parallel()
	want, err := readText(t, smallRecording)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallRecording)
	require.NoError(t, err)
	for _, text := range []string{"\ufeff" + smallRecording, strings.ReplaceAll(smallRecording, "\n", "\r\n"), utf16} {
		got, err := readText(t, text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, says := range map[string]string{
		" \n":                      "it is empty",
		"\x1f\x8b\x08":             "unpack it",
		smallRecording[:60]:        "line 3 is not JSON: unexpected end",
		smallRecording + "{}":      "line 6 is not JSON",
		strings.Repeat("[", 20000): "exceeded max depth",
		`[]`:                       "one JSON object",
		`null`:                     "no service root",
		`{"address": "x"}`:         `"address" is no path`,
		`{"/redfish/v1": null}`:    "no JSON object",
		`{"/redfish/v1": {"@Unironic.Status": 101}}`: "no HTTP status",
	} {
		_, err := readText(t, text)
		assert.ErrorContains(t, err, says)
	}
}

func TestReplayAnswersReadsAndLogins(t *testing.T) {
	t.Parallel()
	recording, err := readText(t, smallRecording)
	require.NoError(t, err)
	server, err := StartReplay(recording, Config{})
	require.NoError(t, err)
	defer server.Close()
	assert.Equal(t, "/redfish/v1/Systems/a%20b", server.DriverInfo()["redfish_system_id"])

	var token string
	expect := func(method, path, body string, status int, says string) http.Header {
		t.Helper()
		request, err := http.NewRequest(method, server.Address()+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Close = true
		if user, password, isBasic := strings.Cut(token, ":"); isBasic {
			request.SetBasicAuth(user, password)
		} else {
			request.Header.Set("X-Auth-Token", token)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, status, response.StatusCode, "%s %s", method, path)
		assert.Contains(t, string(text), says)
		return response.Header
	}
	expect("GET", "/redfish/v1/", "", 200, "Rück")
	for _, token = range []string{"", "admin:wrong", "1-guessed"} {
		expect("GET", systemsPath, "", 401, "")
	}
	token = "admin:password"
	expect("GET", "/redfish/v1/systems/A%20B/?$top=1", "", 200, "12345678901234567890")
	expect("GET", "/redfish/v1/Broken", "", 503, `{"error":{"message":"Later."}}`)
	expect("GET", "/redfish/v1/Chassis", "", 404, "")

	expect("POST", sessionsPath, `{"UserName": "admin", "Password": "wrong"}`, 401, "")
	session := expect("POST", sessionsPath, `{"UserName": "admin", "Password": "password"}`, 201, "")
	token = session.Get("X-Auth-Token")
	for _, method := range []string{"PATCH", "POST", "DELETE"} {
		expect(method, systemsPath, "{}", 405, "is a recording")
	}
	expect("DELETE", session.Get("Location"), "", 204, "")
	expect("GET", systemsPath, "", 401, "")
}
