package v1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestAReadOnlyUserSeesNothingOfAnAPICall(t *testing.T) {
	t.Parallel()
	call := func(url, header string) []model.Object {
		return []model.Object{{"op": "api-call", "args": model.Object{"url": url, "headers": model.Object{"X": header}}}}
	}
	assert.Equal(t, call(model.Masked, model.Masked), withoutSecretOperands(call("https://hooks.example/T01/abc", "k")))
}
