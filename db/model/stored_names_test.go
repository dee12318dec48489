package model

import (
	"cmp"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jsonKeys lists the path of every key that a value of the type can have.
func jsonKeys(path string, of reflect.Type, within ...reflect.Type) (keys []string) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if of == reflect.TypeFor[Step]() {
		of = reflect.TypeFor[storedStep]()
	}
	if of.Kind() != reflect.Struct || slices.Contains(within, of) {
		return nil
	}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			keys = append(keys, jsonKeys(path, field.Type, within...)...)
		} else if key := path + "." + cmp.Or(name, field.Name); field.IsExported() && name != "-" {
			keys = append(append(keys, key), jsonKeys(key, field.Type, append(within, of)...)...)
		}
	}
	return keys
}

func TestStoredKeysKeepTheirNames(t *testing.T) {
	t.Parallel()
	var keys []string
	for name, stored := range map[string]reflect.Type{
		"plan": reflect.TypeFor[Plan](), "call": reflect.TypeFor[BMCRequest](), "reply": reflect.TypeFor[BMCReply](),
		"firmware": reflect.TypeFor[Firmware](), "report": reflect.TypeFor[Report](),
		"milestone": reflect.TypeFor[Milestone](), "node": reflect.TypeFor[Node](), "port": reflect.TypeFor[Port](),
		"portgroup": reflect.TypeFor[Portgroup](), "connector": reflect.TypeFor[VolumeConnector](),
		"target": reflect.TypeFor[VolumeTarget](), "allocation": reflect.TypeFor[Allocation](),
	} {
		keys = append(keys, jsonKeys(name, stored)...)
	}
	pinned, err := os.ReadFile("testdata/stored_keys.txt")
	require.NoError(t, err)
	require.NotEmpty(t, pinned)
	for key := range strings.FieldsSeq(string(pinned)) {
		assert.True(t, slices.Contains(keys, key), "%s is stored in released databases, and is gone", key)
	}
}
