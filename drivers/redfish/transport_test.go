package redfish

import (
	"crypto/tls"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file := filepath.Join(folder, "bmc.pem")
	rsaOnly := &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}}
	cbcOnly := &tls.Config{
		MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256},
	}
	old := &tls.Config{MinVersion: tls.VersionTLS11, MaxVersion: tls.VersionTLS11}
	for _, test := range []struct {
		server *tls.Config
		info   object
		says   string
	}{
		{says: keyVerifyCA},
		{info: object{keyVerifyCA: "False"}},
		{info: object{keyVerifyCA: file}},
		{info: object{keyVerifyCA: folder}},
		{info: object{keyVerifyCA: t.TempDir()}, says: "no PEM certificate"},
		{server: rsaOnly, info: object{keyVerifyCA: false}},
		{server: rsaOnly, info: object{keyVerifyCA: false, keyTLSCiphers: "ECDHE"}, says: keyTLSCiphers},
		{server: cbcOnly, info: object{keyVerifyCA: false}},
		{server: old, info: object{keyVerifyCA: false}, says: keyTLSMinimum},
		{server: old, info: object{keyVerifyCA: false, keyTLSMinimum: 1.1}},
	} {
		b := newTreeBMC(t, plainTree)
		b.TLS = test.server
		b.StartTLS()
		require.NoError(t, os.WriteFile(file,
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.Certificate().Raw}), 0o600))
		_, err := b.machine(t, newTestPool(t), test.info).PowerState(t.Context())
		if test.says == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, test.says)
		require.False(t, drivers.Retryable(err), err)
		require.Empty(t, b.seen())
	}
}

func TestWrongScheme(t *testing.T) {
	t.Parallel()
	plain, machine := startPlain(t, nil, nil)
	_, err := plain.machine(t, machine.pool, object{keyAddress: plain.Listener.Addr().String()}).PowerState(t.Context())
	require.ErrorContains(t, err, "with http://")

	secure := newTreeBMC(t, plainTree)
	secure.StartTLS()
	_, err = secure.machine(t, machine.pool,
		object{keyAddress: "http://" + secure.Listener.Addr().String()}).PowerState(t.Context())
	require.ErrorContains(t, err, "with https://")
}

func TestRedirectedWritesKeepTheirMethod(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, object{keyAuthType: authSession}, func(_ *treeBMC, e *exchange) bool {
		if strings.HasSuffix(e.URL.Path, "/") {
			return false
		}
		e.ResponseWriter.Header().Set("Location", e.URL.Path+"/")
		return e.reply(http.StatusMovedPermanently, "")
	})
	require.NoError(t, machine.SetPower(t.Context(), drivers.SwitchOn))
	b.seen()
	requirePower(t, machine, drivers.PowerOn)
	require.Len(t, b.seen(), 1)
}

func TestCredentialsStayOnTheirHost(t *testing.T) {
	t.Parallel()
	other, _ := startPlain(t, nil, nil)
	for name, habit := range map[string]func(*treeBMC, *exchange) bool{
		"redirect": func(_ *treeBMC, e *exchange) bool {
			e.ResponseWriter.Header().Set("Location", other.URL+e.URL.Path)
			return e.Method == http.MethodPost && e.reply(http.StatusTemporaryRedirect, "")
		},
		"link": func(b *treeBMC, _ *exchange) bool {
			b.tree["/redfish/v1/systems"]["Members"] = []any{strings.TrimPrefix(other.URL, "http:") + testSystem}
			return false
		},
	} {
		_, machine := startPlain(t, nil, habit)
		require.ErrorContains(t, machine.SetPower(t.Context(), drivers.SwitchOn), "no other host", name)
		require.Empty(t, other.seen(), name)
	}
}

func TestLoginPageIsNoSuccess(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if e.path == testSystem+"/reset" {
			e.ResponseWriter.Header().Set("Location", "/login.html")
			return e.reply(http.StatusFound, "")
		}
		return e.path == "/login.html" && e.reply(http.StatusOK, "<html>")
	})
	require.ErrorContains(t, machine.SetPower(t.Context(), drivers.SwitchOn), "HTTP 302")
}

func TestBadAnswers(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		status int
		body   string
		kind   error
		says   string
	}{
		"null":        {200, "null", drivers.ErrUnreachable, "no JSON object"},
		"cut off":     {200, `{"PowerState": "On"`, drivers.ErrUnreachable, "no JSON object"},
		"too large":   {200, strings.Repeat(" ", maxAnswer+1), drivers.ErrUnreachable, "more than 4 MiB"},
		"no state":    {200, `{"PowerState": null, "Boot": {}}`, drivers.ErrUnreachable, "PowerState"},
		"a web page":  {502, "<html><style>p{}</style><h1>Bad\x1b\x00\n gateway &amp; more</h1>", drivers.ErrUnreachable, ": Bad gateway & more"},
		"endless":     {500, strings.Repeat("word ", 1e5), drivers.ErrUnreachable, "…"},
		"info object": {500, `{"error":{"@Message.ExtendedInfo":{"MessageId":"X.1.Broken","Message":"It broke."}}}`, drivers.ErrUnreachable, "X.1.Broken It broke."},
		"old message": {500, `{"error":{"message":{"lang":"en","value":"It broke."}}}`, drivers.ErrUnreachable, ": It broke."},
		"busy iLO":    {400, `{"error":{"message":"See @Message.ExtendedInfo","@Message.ExtendedInfo":[{"MessageId":"iLO.InvalidOperationForSystemState"}]}}`, drivers.ErrBusy, ": iLO.InvalidOp"},
		"secrets":     {500, `{"error":{"message":"hunter2 \u0026 more, TOKEN, http:\/\/h\/SECRET.iso"}}`, drivers.ErrUnreachable, "******, ******, http://h/******"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
				body := strings.ReplaceAll(test.body, "TOKEN", e.Request.Header.Get("X-Auth-Token"))
				return e.path == testSystem && e.reply(test.status, body)
			})
			_, err := machine.PowerState(t.Context())
			require.ErrorIs(t, err, test.kind)
			require.ErrorContains(t, err, "read the power state at BMC "+b.URL)
			require.ErrorContains(t, err, test.says)
			require.Less(t, len(err.Error()), 1000)
		})
	}
}

func TestReadDeadline(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		e.reply(http.StatusOK, "{")
		_ = http.NewResponseController(e.ResponseWriter).Flush()
		<-e.Context().Done()
		return true
	})
	machine.pool.transport.timeouts.Read = 50 * time.Millisecond
	_, err := machine.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnreachable)
	require.ErrorContains(t, err, "timed out after 50ms")
}

func FuzzAnswers(f *testing.F) {
	for _, seed := range []string{plainTree, "null", `{"Boot":[],"Links":{"ManagedBy":[1,null]},"Inserted":"True"}`,
		`{"error":{"Messages":[{"MessageID":7}]}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got := &answer{status: http.StatusBadRequest, body: body}
		require.Equal(t, decode(got, &computerSystem{}) == nil, decode(got, &slot{}) == nil, "no field's type decides")
		text := newRefusal(http.MethodGet, got).Error()
		require.Less(t, len([]rune(text)), maxQuoteLength+200)
		require.False(t, strings.ContainsAny(text, "\x00\x1b\r\n"))
	})
}
