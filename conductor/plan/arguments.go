package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
)

// objectsOf returns the list of objects in a requested step's argument, each of which must have the keys.
func objectsOf(requested model.RequestedStep, argument string, keys ...string) ([]model.Object, error) {
	malformed := fmt.Errorf("%s must be a list of objects with %s", argument, strings.Join(keys, " and "))
	items, _ := requested.Args[argument].([]any)
	if len(items) == 0 {
		return nil, malformed
	}
	objects := make([]model.Object, len(items))
	for i, item := range items {
		objects[i], _ = item.(model.Object)
		if slices.ContainsFunc(keys, func(key string) bool { return objects[i][key] == nil }) {
			return nil, malformed
		}
	}
	return objects, nil
}

// Recode reads a value as another type that has the same JSON.
func Recode[To, From any](from From) (to To, err error) {
	encoded, err := json.Marshal(from)
	if err != nil {
		return to, err
	}
	err = model.Decode(encoded, &to)
	return to, err
}

// secondsIn reads a whole number of seconds, and returns usual if the key is not set.
func secondsIn(values model.Object, key string, usual int) (int, error) {
	given := model.Text(values, key)
	if given == "" {
		return usual, nil
	}
	seconds, err := strconv.Atoi(given)
	if err != nil || seconds < 0 || seconds > MaxPauseSeconds {
		return 0, fmt.Errorf("%s is %q, and must be a whole number from 0 to %d", key, given, MaxPauseSeconds)
	}
	return seconds, nil
}

// BoolArgument returns usual if the argument is missing or is no boolean.
func BoolArgument(requested model.RequestedStep, name string, usual bool) bool {
	if value, ok := boolean.Parse(requested.Args[name]); ok {
		return value
	}
	return usual
}

// refuseUnknownKeys keeps a misspelt argument, such as a checksum, from being passed over.
func refuseUnknownKeys(given model.Object, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(known, key) {
			continue
		}
		if len(known) == 0 {
			return fmt.Errorf("%.60q is not known: it takes no arguments", key)
		}
		return fmt.Errorf("%.60q is not known; the choices are %s", key, strings.Join(known, ", "))
	}
	return nil
}
