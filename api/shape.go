package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"unironic/db/model"
)

// shape checks a value from a client and returns its normal form. Messages call the value name, and
// never quote free text, which may be a secret.
type shape func(name string, value any) (any, error)

// members are the shapes of an object's members, or of a route's arguments.
type members map[string]shape

// values are checked members. A missing one reads as its zero value.
type values model.Object

func (v values) has(name string) bool       { return v[name] != nil }
func (v values) text(name string) string    { text, _ := v[name].(string); return text }
func (v values) flag(name string) bool      { flag, _ := v[name].(bool); return flag }
func (v values) texts(name string) []string { return listOfType[string](v[name]) }

func (v values) number(name string) int64 {
	number, _ := v[name].(json.Number)
	whole, _ := number.Int64()
	return whole
}

func anything(_ string, value any) (any, error) { return value, nil }

// anyText is a string that a text column can hold.
func anyText(name string, value any) (any, error) {
	text, ok := value.(string)
	switch {
	case !ok:
		return nil, invalid("%s must be a string.", name)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return nil, invalid("%s must be valid UTF-8 without a NUL character.", name)
	}
	return text, nil
}

// textOf is a string whose length, in characters, lies within bounds.
func textOf(least, most int) shape {
	return textThat(func(name, text string) (string, error) {
		switch length := utf8.RuneCountInString(text); {
		case length < least:
			return "", invalid("%s must not be empty.", name)
		case length > most:
			return "", invalid("%s has %d characters; the most is %d.", name, length, most)
		}
		return text, nil
	})
}

func textThat(check func(name, text string) (string, error)) shape {
	return func(name string, value any) (any, error) {
		if _, err := anyText(name, value); err != nil {
			return nil, err
		}
		return check(name, value.(string))
	}
}

func oneOf[V ~string](choices ...V) shape {
	return textThat(func(name, text string) (string, error) {
		if !slices.Contains(choices, V(text)) {
			return "", invalid("%s is %q, and must be one of %q.", name, brief(text), choices)
		}
		return text, nil
	})
}

// looseBool takes every spelling of a boolean that Ironic does.
func looseBool(name string, value any) (any, error) {
	flag, ok := model.ParseBool(value)
	if !ok {
		return nil, invalid("%s must be true or false.", name)
	}
	return flag, nil
}

// boolOrText is looseBool for a resource's field, where Ironic takes no number.
func boolOrText(name string, value any) (any, error) {
	if _, number := value.(json.Number); number {
		return nil, invalid("%s must be true or false.", name)
	}
	return looseBool(name, value)
}

func strictBool(name string, value any) (any, error) {
	if _, ok := value.(bool); !ok {
		return nil, invalid("%s must be true or false, without quotes.", name)
	}
	return value, nil
}

// integer is a JSON number within bounds.
func integer(least, most int64) shape {
	return func(name string, value any) (any, error) {
		number, ok := value.(json.Number)
		if !ok {
			return nil, invalid("%s must be a whole number.", name)
		}
		whole, err := strconv.ParseInt(strings.TrimSuffix(number.String(), ".0"), 10, 64)
		if err != nil || whole < least || whole > most {
			return nil, invalid("%s must be a whole number from %d to %d.", name, least, most)
		}
		return json.Number(strconv.FormatInt(whole, 10)), nil
	}
}

// looseInteger also takes the number as a string.
func looseInteger(least, most int64) shape {
	return func(name string, value any) (any, error) {
		if text, ok := value.(string); ok {
			value = json.Number(strings.TrimSpace(text))
		}
		return integer(least, most)(name, value)
	}
}

var naturalNumber = looseInteger(0, math.MaxInt32)

// commaList is words with commas between them, or a parameter that is repeated.
func commaList(name string, value any) (any, error) {
	if _, repeated := value.([]any); repeated {
		return listOf(0, anyText)(name, value)
	}
	if _, err := anyText(name, value); err != nil {
		return nil, err
	}
	words, seen := []any{}, map[string]bool{"": true}
	for word := range strings.SplitSeq(strings.ToLower(value.(string)), ",") {
		if word = strings.TrimSpace(word); !seen[word] {
			words, seen[word] = append(words, word), true
		}
	}
	return words, nil
}

func commaListOf(word shape) shape {
	return shape(commaList).and(func(name string, words any) error {
		_, err := listOf(0, word)(name, words)
		return err
	})
}

func listOf(least int, item shape) shape {
	return func(name string, value any) (any, error) {
		items, ok := value.([]any)
		if !ok {
			return nil, invalid("%s must be a list.", name)
		}
		if len(items) < least {
			return nil, invalid("%s has %d items and needs at least %d.", name, len(items), least)
		}
		checked := make([]any, len(items))
		for i := range items {
			var err error
			if checked[i], err = item(fmt.Sprintf("%s[%d]", name, i), items[i]); err != nil {
				return nil, err
			}
		}
		return checked, nil
	}
}

func anyObject(name string, value any) (any, error) {
	if _, ok := value.(model.Object); !ok {
		return nil, invalid("%s must be an object.", name)
	}
	return value, nil
}

// objectOf is an object with no members but the known ones.
func objectOf(known members, required ...string) shape {
	return func(name string, value any) (any, error) {
		if _, err := anyObject(name, value); err != nil {
			return nil, err
		}
		checked, err := checkMembers(name+".", value.(model.Object), known, required)
		return model.Object(checked), err
	}
}

// objectWith is an object that may also have other members, which are kept.
func objectWith(known members, required ...string) shape {
	return func(name string, value any) (any, error) {
		object, _ := value.(model.Object)
		all := maps.Clone(known)
		for key := range object {
			if all[key] == nil {
				all[key] = anything
			}
		}
		return objectOf(all, required...)(name, value)
	}
}

func checkMembers(prefix string, object model.Object, known members, required []string) (values, error) {
	checked := make(values, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		check := known[key]
		if check == nil {
			return nil, invalid("%q is not expected here. The choices are %q.", prefix+brief(key), slices.Sorted(maps.Keys(known)))
		}
		var err error
		if checked[key], err = check(prefix+key, object[key]); err != nil {
			return nil, err
		}
	}
	for _, key := range required {
		if _, given := object[key]; !given {
			return nil, invalid("%s%s is required.", prefix, key)
		}
	}
	return checked, nil
}

func orNothing(check shape) shape {
	return func(name string, value any) (any, error) {
		if value == nil {
			return nil, nil
		}
		return check(name, value)
	}
}

// either takes the first shape that fits. wanted completes "name must be …".
func either(wanted string, shapes ...shape) shape {
	return func(name string, value any) (any, error) {
		for _, check := range shapes {
			if checked, err := check(name, value); err == nil {
				return checked, nil
			}
		}
		return nil, invalid("%s must be %s.", name, wanted)
	}
}

// and adds a rule about the checked value.
func (s shape) and(rule func(name string, value any) error) shape {
	return func(name string, value any) (any, error) {
		checked, err := s(name, value)
		if err != nil {
			return nil, err
		}
		return checked, rule(name, checked)
	}
}
