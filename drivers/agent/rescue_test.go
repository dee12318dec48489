package agent

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestHashPasswordAgreesWithOpenSSL(t *testing.T) {
	t.Parallel()
	const password = "pässword $5$ "
	hash, err := HashPassword(password)
	require.NoError(t, err)
	again, err := HashPassword(password)
	require.NoError(t, err)
	require.NotEqual(t, hash, again)
	for _, bad := range []string{"", " ", "a\x00b", strings.Repeat("x", maxPassword+1)} {
		_, err := HashPassword(bad)
		require.ErrorIs(t, err, drivers.ErrInvalid)
	}

	if _, err := exec.LookPath("openssl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the comparison needs openssl")
	}
	salt := strings.TrimPrefix(hash[:strings.LastIndex(hash, "$")], "$5$")
	out, err := exec.CommandContext(t.Context(), "openssl", "passwd", "-5", "-salt", salt, password).Output()
	require.NoError(t, err)
	require.Equal(t, strings.TrimSpace(string(out)), hash)
}

func TestRescueSendsOnlyAHashAndNeverShowsIt(t *testing.T) {
	t.Parallel()
	const hash = "$5$salt$0123456789abcdef"
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"name": "rescue.finalize_rescue", "params": {"rescue_password": "`+hash+`", "hashed": true}}`, string(body))
		_, _ = io.WriteString(w, `{"command_status": "FAILED", "command_error": "cannot write `+hash+`"}`)
	})
	err := client.FinalizeRescue(t.Context(), hash)
	require.ErrorContains(t, err, "cannot write")
	require.NotContains(t, err.Error(), hash)
	require.ErrorContains(t, client.FinalizeRescue(t.Context(), "plain"), "no crypt hash")
}

func TestLockdown(t *testing.T) {
	t.Parallel()
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"name": "system.lockdown", "params": {}}`, string(body))
		_, _ = io.WriteString(w, `{"command_status": "SUCCEEDED"}`)
	})
	require.NoError(t, client.Lockdown(t.Context()))
}
