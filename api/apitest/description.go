package apitest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/openapi"
)

var loadDescription = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi.JSON()
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(document)
})

func Description(t testing.TB) *openapi3.T {
	described, err := loadDescription()
	require.NoError(t, err)
	return described
}

// checkedAgainstDescription fails the test on an answer that the OpenAPI description does not allow.
func checkedAgainstDescription(t testing.TB, handler http.Handler) http.Handler {
	described := Description(t)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// These have no end to record. Their tests check each message.
		if r.URL.Path == "/unironic/events" || r.Header.Get("Upgrade") != "" {
			handler.ServeHTTP(w, r)
			return
		}
		r.Header.Del("Accept-Encoding")
		recorded := httptest.NewRecorder()
		handler.ServeHTTP(recorded, r)
		if r.Pattern != "" {
			input := &openapi3filter.ResponseValidationInput{
				RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: &routers.Route{
					Spec: described, Operation: described.Paths.Value(r.Pattern).GetOperation(r.Method),
				}},
				Status: recorded.Code, Header: recorded.Header(),
				Options: &openapi3filter.Options{IncludeResponseStatus: true},
			}
			assert.NoError(t, openapi3filter.ValidateResponse(r.Context(), input.SetBodyBytes(recorded.Body.Bytes())),
				"%s %s", r.Method, r.URL.Path)
		}
		maps.Copy(w.Header(), recorded.Header())
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(recorded.Body.Bytes())
	})
}
