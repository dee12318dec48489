package auth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/rest"
)

func TestAProvenPasswordNeedsNoBcrypt(t *testing.T) {
	t.Parallel()
	file := writeFile(t, htpasswdLine(t, "admin", "open:sesame"))
	guard, err := New(Config{HtpasswdFile: file}, zerolog.Nop())
	require.NoError(t, err)
	authorize := func(ctx context.Context, password string) error {
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/v1/nodes", nil)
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
