package rest

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALargeAnswerIsCompressedForWhoeverTakesThat(t *testing.T) {
	content := Compressed(slices.Repeat([]byte("1"), compressFrom))
	server := serverOf(t, nil, Route{Handle: func(*Request) (any, error) { return content, nil }})
	for accepted, zipped := range map[string]bool{"": false, "gzip;q=0": false, "br, gzip": true} {
		request, recorded := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", accepted)
		server.ServeHTTP(recorded, request)
		require.Equal(t, zipped, recorded.Header().Get("Content-Encoding") == "gzip", accepted)
		var body io.Reader = recorded.Body
		if zipped {
			var err error
			body, err = gzip.NewReader(body)
			require.NoError(t, err)
		}
		got, err := io.ReadAll(body)
		require.NoError(t, err)
		assert.Equal(t, content, Compressed(got))
	}
}
