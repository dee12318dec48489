// Package driverinfo reads a node's driver_info as people type it. That is the free-form JSON object that holds the
// address and the login of the node's BMC.
//
// A missing key, null and an empty string all mean "not set". Every error names its key.
package driverinfo

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"unironic/internal/boolean"
	"unironic/internal/redact"
)

// Reader reads typed values and collects what is wrong, so that one answer names every mistake.
type Reader struct {
	values   map[string]any
	problems []string
}

// NewReader reads from values, which may be nil.
func NewReader(values map[string]any) *Reader {
	return &Reader{values: values}
}

// Err describes every bad value read so far.
func (r *Reader) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.problems, "; "))
}

// Refuse records a problem. The message is "driver_info", the key, and then the formatted text.
func (r *Reader) Refuse(key, format string, args ...any) {
	r.problems = append(r.problems, "driver_info "+key+" "+fmt.Sprintf(format, args...))
}

// Secret returns the value with its spaces kept. Numbers and booleans count as their spelling,
// because the baremetal CLI turns a password such as 12345 into a number.
func (r *Reader) Secret(key string) string {
	switch value := r.values[key].(type) {
	case nil:
		return ""
	case string:
		return value
	case json.Number, bool, int, int64:
		return fmt.Sprint(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		r.Refuse(key, "must be a single value, not a list or an object")
		return ""
	}
}

// Text returns the value without surrounding spaces.
func (r *Reader) Text(key string) string {
	return strings.TrimSpace(r.Secret(key))
}

// Bool returns the value, or fallback if it is not set.
func (r *Reader) Bool(key string, fallback bool) bool {
	text := r.Text(key)
	if value, ok := boolean.Parse(text); ok {
		return value
	}
	if text != "" {
		r.Refuse(key, "must be true or false, not %s", Show(text))
	}
	return fallback
}

// Int returns a whole number from least to most, or fallback if it is not set.
func (r *Reader) Int(key string, fallback, least, most int) int {
	text := r.Text(key)
	if text == "" {
		return fallback
	}
	value, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	if err != nil || value < least || value > most {
		r.Refuse(key, "must be a whole number from %d to %d, not %s", least, most, Show(text))
		return fallback
	}
	return value
}

// Choice returns the choice that matches the value, ignoring case, or the first choice if the value is not set.
func (r *Reader) Choice(key string, choices ...string) string {
	text := r.Text(key)
	for _, choice := range choices {
		if text == "" || strings.EqualFold(text, choice) {
			return choice
		}
	}
	r.Refuse(key, "must be one of %s, not %s", strings.Join(choices, ", "), Show(text))
	return choices[0]
}

// ParseVerifyCA reads a setting that is a boolean or a path. Empty is the same as true.
func ParseVerifyCA(text string) (insecure bool, path string) {
	if check, isBool := boolean.Parse(text); isBool {
		return !check, ""
	}
	return false, strings.TrimSpace(text)
}

// Show quotes the start of a value for an error.
func Show(text string) string {
	return fmt.Sprintf("%.120q", redact.Text(text))
}
