package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
	"unironic/internal/boolean"
)

var (
	hintNames = []string{
		"by_path", "hctl", "model", "name", "rotational", "serial", "size", "tran", "vendor",
		"wwn", "wwn_vendor_extension", "wwn_with_extension",
	}
	// Longer operators come before those they start with.
	hintOperator = regexp.MustCompile(`^(<all-in>|<or>|<in>|s?(==|!=|<=|>=|<|>)|=)`)
	sizeRange    = regexp.MustCompile(`^<range-in>\s*[\[(]\s+\d+(\.\d+)?\s+\d+(\.\d+)?\s+[\])]$`)
	positive     = regexp.MustCompile(`^\+?0*[1-9]\d*$`)
)

// ValidateRootDevice checks root device hints, which are decoded JSON, before a machine is booted
// for them. No hints at all are valid.
func ValidateRootDevice(hints any) error {
	if hints == nil || hints == "" {
		return nil
	}
	byName, ok := hints.(map[string]any)
	if !ok {
		return errors.New(`root device hints must be an object, such as {"name": "/dev/sda"}`)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !slices.Contains(hintNames, name) {
			return fmt.Errorf("%s is no root device hint; the hints are %s",
				driverinfo.Show(name), strings.Join(hintNames, ", "))
		}
		if want := hintProblem(name, byName[name]); want != "" {
			return fmt.Errorf("root device hint %q must be %s, not %s",
				name, want, driverinfo.Show(fmt.Sprint(byName[name])))
		}
	}
	return nil
}

// hintProblem returns what the value should have been, or nothing if it is valid.
func hintProblem(name string, value any) string {
	var expression string
	switch value.(type) {
	case string, json.Number, bool, int, int64, float64:
		expression = strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
	}
	switch name {
	case "rotational":
		if _, ok := boolean.Parse(expression); !ok {
			return "true or false"
		}
	case "size":
		if !validSize(expression) {
			return `a positive whole number of GiB, with or without an operator (">= 100")`
		}
	default:
		if _, isText := value.(string); !isText || expression == "" {
			return "a string that is not empty"
		}
	}
	return ""
}

func validSize(expression string) bool {
	if sizeRange.MatchString(expression) {
		return true
	}
	sizes := []string{expression}
	if operator := hintOperator.FindString(expression); operator != "" {
		sizes = strings.Split(expression, operator)[1:]
	}
	return !slices.ContainsFunc(sizes, func(size string) bool { return !positive.MatchString(strings.TrimSpace(size)) })
}
