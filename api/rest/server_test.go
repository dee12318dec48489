package rest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARouteNeedsARule(t *testing.T) {
	t.Parallel()
	_, err := NewServer(Config{}, []Route{{Method: http.MethodGet, Pattern: "/v1/things"}})
	assert.EqualError(t, err, "the route GET /v1/things has no rule for who may use it")
}
