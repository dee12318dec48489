package agent

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/drivers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testToken = "0123456789-SECRET-0123456789_0123456789abcd"

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(Endpoint{URL: server.URL + "/behind/proxy/", Token: testToken})
	require.NoError(t, err)
	return client
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestExecuteSendsExactlyTheListedParameters(t *testing.T) {
	t.Parallel()
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "/behind/proxy/v1/commands/?agent_token="+testToken+"&wait=false", r.RequestURI)
		assert.JSONEq(t, `{"name": "clean.execute_clean_step", "params": {"clean_version": null, "ports": [],
			"node": {"uuid": "u", "properties": {}, "instance_info": {}, "driver_internal_info": {}},
			"step": {"interface": "deploy", "step": "erase", "priority": 0, "reboot_requested": false, "abortable": false}}}`, string(body))
		_, _ = io.WriteString(w,
			`{"id": "1", "command_name": "execute_clean_step", "command_status": "RUNNING", "command_result": null, "command_error": null}`)
	})
	command, err := client.Execute(t.Context(), KindClean, Step{Interface: "deploy", Name: "erase"},
		Subject{Node: map[string]any{"uuid": "u"}}, Versions{})
	require.NoError(t, err)
	require.Equal(t, Command{ID: "1", Name: KindClean.ExecuteCommand(), Status: Running}, command)
}

func TestStepsOfSeveralManagers(t *testing.T) {
	t.Parallel()
	client := serve(t, answering(200, `{"command_status": "SUCCEEDED", "command_result": {"hardware_manager_version": {"A": "1"}, "clean_steps": {
		"A": [{"interface": "deploy", "step": "erase", "priority": 10}, {"interface": "raid", "step": "erase", "priority": 0}],
		"B": [{"interface": "deploy", "step": "erase", "priority": 99, "reboot_requested": true}]}}}`))
	steps, versions, err := client.Steps(t.Context(), KindClean, Subject{})
	require.NoError(t, err)
	require.Equal(t, []Step{{Interface: "deploy", Name: "erase", Priority: 99, RebootRequested: true},
		{Interface: "raid", Name: "erase"}}, steps)
	require.Equal(t, Versions{"A": "1"}, versions)

	_, _, err = client.Steps(t.Context(), KindDeploy, Subject{})
	require.ErrorContains(t, err, "no readable list of steps")
}

func TestCommandErrorsInEveryShape(t *testing.T) {
	t.Parallel()
	for shape, want := range map[string]string{
		`"plain"`:            "plain",
		`{"error": "plain"}`: "plain",
		`{"message": "Error downloading", "details": "https://u:p@host/a.img?sig=1 gave\n404"}`: "Error downloading: https://******@host/a.img?****** gave 404",
		`{"message": "Failed", "details": "Failed with ` + testToken + `"}`:                     "Failed with ******",
	} {
		client := serve(t, answering(200,
			`{"commands": [{"command_name": "standby.sync", "command_status": "FAILED", "command_error": `+shape+`}]}`))
		commands, err := client.Commands(t.Context())
		require.NoError(t, err)
		require.Equal(t, []Command{{Name: "sync", Status: Failed, Error: want}}, commands)
	}
}

func TestFailuresAreSortedAndHoldNoToken(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	other := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	tests := map[string]struct {
		handler http.HandlerFunc
		kind    error
		says    string
	}{
		"busy":           {answering(409, `{"faultstring": "running"}`), drivers.ErrBusy, "HTTP 409 running"},
		"busy, in words": {answering(500, `{"faultstring": "Agent is busy"}`), drivers.ErrBusy, "HTTP 500"},
		"bad token":      {answering(401, "not "+testToken), drivers.ErrCredentials, "not ******"},
		"server error":   {answering(500, "not JSON serializable"), drivers.ErrUnreachable, "not JSON serializable"},
		"no list":        {answering(200, "null"), drivers.ErrUnreachable, "no list"},
		"a web page":     {answering(200, "<html>"), drivers.ErrUnreachable, "not the agent's JSON"},
		"no status":      {answering(200, `{"commands": [{}]}`), drivers.ErrUnreachable, "unknown command status"},
		"bad request":    {answering(400, `{"faultstring": "Unknown command"}`), nil, "Unknown command"},
		"hangs up":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, drivers.ErrUnreachable, "EOF"},
		"redirects": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.base.String()+r.RequestURI, http.StatusPermanentRedirect)
		}, nil, "another host"},
	}
	for name, test := range tests {
		client := serve(t, test.handler)
		_, err := client.Commands(t.Context())
		require.ErrorContains(t, err, test.says, name)
		require.ErrorContains(t, err, client.base.Host, name)
		require.NotContains(t, fmt.Sprintf("%+v", err), "SECRET", name)
		if test.kind == nil {
			require.False(t, drivers.Retryable(err), name)
		} else {
			require.ErrorIs(t, err, test.kind, name)
		}
	}
	require.False(t, reached.Load())
}

func TestCancelledCall(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).Commands(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NotContains(t, err.Error(), "SECRET")
}

func TestPinnedCertificateOfANodeWithAWrongClock(t *testing.T) {
	t.Parallel()
	expired := func() (tls.Certificate, string) {
		public, private, err := ed25519.GenerateKey(rand.Reader)
		require.NoError(t, err)
		template := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Unix(3600, 0)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		require.NoError(t, err)
		return tls.Certificate{Certificate: [][]byte{der},
			PrivateKey: private}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	certificate, own := expired()
	_, strangers := expired()
	server := httptest.NewUnstartedServer(answering(200, `{"commands": []}`))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "ca.pem")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}

	for _, test := range []struct {
		endpoint Endpoint
		trusted  bool
	}{
		{Endpoint{CA: own}, true}, {Endpoint{VerifyCA: "False"}, true},
		{Endpoint{VerifyCA: file(own)}, true}, {Endpoint{VerifyCA: filepath.Dir(file(own))}, true}, {Endpoint{VerifyCA: file(strangers)}, false},
		{Endpoint{CA: own, VerifyCA: file(strangers)}, true}, {Endpoint{CA: own, VerifyCA: "/gone"}, true},
		{Endpoint{}, false}, {Endpoint{CA: strangers}, false}, {Endpoint{CA: strangers, VerifyCA: "false"}, false},
	} {
		test.endpoint.URL = server.URL
		client, err := New(test.endpoint)
		require.NoError(t, err)
		if _, err = client.Commands(t.Context()); test.trusted {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "agent_verify_ca")
		}
	}
	_, err := New(Endpoint{URL: server.URL, CA: "not PEM"})
	require.ErrorContains(t, err, "no PEM certificate")
	_, err = New(Endpoint{URL: server.URL, VerifyCA: file("not PEM")})
	require.ErrorContains(t, err, "agent_verify_ca or --agent-verify-ca")
	_, err = New(Endpoint{URL: "http://127.0.0.1:9999", VerifyCA: file("not PEM")})
	require.NoError(t, err, "without TLS the file is not needed")
}

func TestRootDeviceHints(t *testing.T) {
	t.Parallel()
	for hints, problem := range map[string]string{
		`null`: "", `{}`: "", `{"size": 100, "rotational": "no"}`: "", `{"size": ">=100"}`: "",
		`{"size": "<or> 1 <or> 2"}`:        "",
		`{"size": "<range-in> [ 10 20 )"}`: "", `{"name": "s== /dev/sda", "tran": "nvme", "rotational": false}`: "",
		`"/dev/sda"`: "an object", `{"path": "x"}`: "by_path", `{"serial": 123}`: "a string",
		`{"name": " "}`: "not empty",
		`{"size": 0}`:   "positive", `{"size": 1.5}`: "whole", `{"size": ">= big"}`: "whole", `{"size": null}`: "whole",
		`{"rotational": "s== 1"}`: "true or false",
	} {
		var decoded any
		require.NoError(t, decode(json.RawMessage(hints), &decoded))
		if err := ValidateRootDevice(decoded); problem == "" {
			require.NoError(t, err, hints)
		} else {
			require.ErrorContains(t, err, problem, hints)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`{"deploy_step": {"step": "a"}, "deploy_result": 1}`, `{"details": "\u0000"}`, ">= 4")
	client, err := New(Endpoint{URL: "http://agent.invalid", Token: testToken})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, result, words, size string) {
		command, err := client.command(commandRecord{
			Name: KindDeploy.ExecuteCommand(), Status: Failed, Result: []byte(result), Error: []byte(words + testToken),
		})
		require.NoError(t, err)
		require.NotContains(t, command.Error, testToken)
		require.LessOrEqual(t, len([]rune(command.Error)), maxQuoteLength)
		if ValidateRootDevice(map[string]any{"size": size}) == nil {
			require.True(t, strings.ContainsAny(size, "0123456789"))
		}
	})
}
