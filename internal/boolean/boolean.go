// Package boolean reads true and false in every spelling that Ironic accepts.
package boolean

import (
	"encoding/json"
	"strings"
)

// Parse reads a string, or any value of free-form JSON. If that is no boolean, both results are false.
func Parse(value any) (result, ok bool) {
	var text string
	switch value := value.(type) {
	case bool:
		return value, true
	case string:
		text = value
	case json.Number:
		text = value.String()
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "t", "true", "on", "y", "yes":
		return true, true
	case "0", "f", "false", "off", "n", "no":
		return false, true
	}
	return false, false
}
