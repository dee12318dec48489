package auth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/rest"
)

func TestAProvenPasswordNeedsNoBcrypt(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "htpasswd")
	require.NoError(t, os.WriteFile(file, []byte(htpasswdLine(t, "admin", "open:sesame")), 0o600))
	guard, err := New(Config{HtpasswdFile: file})
	require.NoError(t, err)
	authorize := func(ctx context.Context, password string) error {
		request := httptest.NewRequest(http.MethodGet, "/v1/nodes", nil)
		request.SetBasicAuth("admin", password)
		return guard.Authorize(&rest.Request{Ctx: ctx, HTTP: request})
	}
	require.NoError(t, authorize(t.Context(), "open:sesame"))
	for range cap(guard.passwords.processors) {
		guard.passwords.processors <- struct{}{} // A flood of wrong passwords would do this.
	}
	assert.NoError(t, authorize(t.Context(), "open:sesame"))

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, authorize(gone, "wrong"), context.Canceled, "a new password must wait for its turn")
}
