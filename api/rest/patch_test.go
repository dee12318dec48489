package rest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/rest/resttest"
	"unironic/db/model"
)

type obj = model.Object

const patchedDocument = `{"a":{"b":1,"list":[0,{"c":2}],"null":null}}`

func applyPatchText(t testing.TB, text []byte) (string, error) {
	var document obj
	require.NoError(t, model.Decode([]byte(patchedDocument), &document))
	body, err := decodeBody(t.Context(), text)
	if err != nil {
		return "", err
	}
	operations, err := parsePatch(body, true)
	if err != nil {
		return "", err
	}
	first, err := operations.appliedTo(document)
	again, _ := operations.appliedTo(document)
	require.Equal(t, first, again, "applying the patch changed it")
	require.JSONEq(t, patchedDocument, string(AppendJSON(nil, document)), "applying the patch changed the document")
	return string(AppendJSON(nil, first)), err
}

func TestPatch(t *testing.T) {
	t.Parallel()
	for operation, want := range map[string]string{
		"add /a/list/-":       `{"b":1,"list":[0,{"c":2},9],"null":null}`,
		"add /a/list/2":       `{"b":1,"list":[0,{"c":2},9],"null":null}`,
		"add /a/list/0":       `{"b":1,"list":[9,0,{"c":2}],"null":null}`,
		"replace /a/list/1/c": `{"b":1,"list":[0,{"c":9}],"null":null}`,
		"replace /a/null":     `{"b":1,"list":[0,{"c":2}],"null":9}`,
		"remove /a/list/0":    `{"b":1,"list":[{"c":2}],"null":null}`,
		"add /a/list/3":       "",
		"add /a/list/01":      "",
		"add /a/list/-1":      "",
		"replace /a/list/-":   "",
		"add /a/b/c":          "",
		"add /a/none/c":       "",
		"remove /a/none":      "",
		"move /a/b":           "",
	} {
		op, path, _ := strings.Cut(operation, " ")
		got, err := applyPatchText(t, AppendJSON(nil, []any{obj{"op": op, "path": path, "value": 9}}))
		if want == "" {
			assert.True(t, model.Refused(err, model.Invalid), "%s gave %s", operation, got)
		} else {
			assert.JSONEq(t, `{"a":`+want+`}`, got, operation)
		}
	}
}

func TestRandomPatchesApplyOrAreRefused(t *testing.T) {
	t.Parallel()
	random, parts, values := rand.New(rand.NewPCG(5, 6)), []string{"b", "list", "0", "1", "-", "c", "null"},
		resttest.AwkwardValues()
	applied := 0
	for range 2000 {
		var operations []any
		for range 1 + random.IntN(3) {
			path := "/a"
			for range random.IntN(3) {
				path += "/" + parts[random.IntN(len(parts))]
			}
			operations = append(operations,
				obj{"op": []string{"add", "replace", "remove"}[random.IntN(3)], "path": path,
					"value": values[random.IntN(len(values))]})
		}
		if got, err := applyPatchText(t, AppendJSON(nil, operations)); err != nil {
			require.True(t, model.Refused(err, model.Invalid), err)
		} else {
			applied++
			require.True(t, json.Valid([]byte(got)), got)
		}
	}
	assert.Greater(t, applied, 100)
}

func FuzzPatch(f *testing.F) {
	f.Add([]byte(`[{"op":"add","path":"/a/x~1","value":{"l":[]}},` +
		`{"op":"add","path":"/a/x~1/l/-","value":1},{"op":"remove","path":"/a/list/1"}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if got, err := applyPatchText(t, text); err == nil {
			require.True(t, json.Valid([]byte(got)), got)
		}
	})
}
