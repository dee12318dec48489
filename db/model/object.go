package model

import (
	"bytes"
	"encoding/json"
	"strings"

	"unironic/internal/redact"
)

// Object is free-form JSON. Its numbers are json.Number, so that they keep every digit.
type Object = map[string]any

// Masked stands in for a secret.
const Masked = redact.Mask

// Decode unmarshals JSON, keeping the numbers of free-form values whole.
func Decode[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// CloneObject returns a deep copy, which is never nil.
func CloneObject(object Object) Object {
	clone := make(Object, len(object))
	for key, value := range object {
		clone[key] = cloneValue(value)
	}
	return clone
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case Object:
		return CloneObject(value)
	case []any:
		clone := make([]any, len(value))
		for i, item := range value {
			clone[i] = cloneValue(item)
		}
		return clone
	default:
		return value
	}
}

// Text returns the trimmed string or number under key, or "" if there is none.
func Text(object Object, key string) string {
	switch value := object[key].(type) {
	case string:
		return strings.TrimSpace(value)
	case json.Number:
		return value.String()
	default:
		return ""
	}
}

// IsEmpty reports whether Ironic treats a value as not given: nil, or an empty string, list or object.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case Object:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}
