package rest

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
	"unironic/internal/boolean"
)

// Shape checks a value from a client and returns its normal form. Messages refer to the value by name, and
// never quote free text, which may be a secret.
type Shape func(name string, value any) (any, error)

// Members are the shapes of an object's members, or of a route's arguments.
type Members map[string]Shape

// Values are checked members. A missing one reads as its zero value.
type Values model.Object

func (v Values) Has(name string) bool { return v[name] != nil }

func (v Values) Text(name string) string { text, _ := v[name].(string); return text }

func (v Values) Flag(name string) bool { flag, _ := v[name].(bool); return flag }

func (v Values) Texts(name string) []string { return ListOfType[string](v[name]) }

func (v Values) Number(name string) int64 {
	number, _ := v[name].(json.Number)
	whole, _ := number.Int64()
	return whole
}

func Anything(_ string, value any) (any, error) { return value, nil }

// AnyText is a string that a text column can hold.
func AnyText(name string, value any) (any, error) {
	text, ok := value.(string)
	switch {
	case !ok:
		return nil, Invalid("%s must be a string.", name)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return nil, Invalid("%s must be valid UTF-8 without a NUL character.", name)
	}
	return text, nil
}

// TextOf is a string whose length, in characters, lies within bounds.
func TextOf(least, most int) Shape {
	return TextThat(func(name, text string) (string, error) {
		switch length := utf8.RuneCountInString(text); {
		case length < least:
			return "", Invalid("%s must not be empty.", name)
		case length > most:
			return "", Invalid("%s has %d characters; the most is %d.", name, length, most)
		}
		return text, nil
	})
}

// ShortText fits Ironic's usual text column.
var ShortText = TextOf(0, 255)

func TextThat(check func(name, text string) (string, error)) Shape {
	return func(name string, value any) (any, error) {
		if _, err := AnyText(name, value); err != nil {
			return nil, err
		}
		return check(name, value.(string))
	}
}

func OneOf[V ~string](choices ...V) Shape {
	return TextThat(func(name, text string) (string, error) {
		if !slices.Contains(choices, V(text)) {
			return "", Invalid("%s is %q, and must be one of %q.", name, model.Brief(text), choices)
		}
		return text, nil
	})
}

// LooseBool takes every spelling of a boolean that Ironic does.
func LooseBool(name string, value any) (any, error) {
	flag, ok := boolean.Parse(value)
	if !ok {
		return nil, Invalid("%s must be true or false.", name)
	}
	return flag, nil
}

// BoolOrText is LooseBool for a resource's field, where Ironic takes no number.
func BoolOrText(name string, value any) (any, error) {
	if _, number := value.(json.Number); number {
		return nil, Invalid("%s must be true or false.", name)
	}
	return LooseBool(name, value)
}

func StrictBool(name string, value any) (any, error) {
	if _, ok := value.(bool); !ok {
		return nil, Invalid("%s must be true or false, without quotes.", name)
	}
	return value, nil
}

// Integer is a JSON number within bounds.
func Integer(least, most int64) Shape {
	return func(name string, value any) (any, error) {
		number, ok := value.(json.Number)
		if !ok {
			return nil, Invalid("%s must be a whole number.", name)
		}
		whole, err := strconv.ParseInt(strings.TrimSuffix(number.String(), ".0"), 10, 64)
		if err != nil || whole < least || whole > most {
			return nil, Invalid("%s must be a whole number from %d to %d.", name, least, most)
		}
		return json.Number(strconv.FormatInt(whole, 10)), nil
	}
}

// LooseInteger also takes the number as a string.
func LooseInteger(least, most int64) Shape {
	return func(name string, value any) (any, error) {
		if text, ok := value.(string); ok {
			value = json.Number(strings.TrimSpace(text))
		}
		return Integer(least, most)(name, value)
	}
}

var NaturalNumber = LooseInteger(0, math.MaxInt32)

// CommaList is words with commas between them, or a parameter that is repeated.
func CommaList(name string, value any) (any, error) {
	if _, repeated := value.([]any); repeated {
		return ListOf(0, AnyText)(name, value)
	}
	if _, err := AnyText(name, value); err != nil {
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

func CommaListOf(word Shape) Shape {
	return Shape(CommaList).And(func(name string, words any) error {
		_, err := ListOf(0, word)(name, words)
		return err
	})
}

func ListOf(least int, item Shape) Shape {
	return func(name string, value any) (any, error) {
		items, ok := value.([]any)
		if !ok {
			return nil, Invalid("%s must be a list.", name)
		}
		if len(items) < least {
			return nil, Invalid("%s has %d items and needs at least %d.", name, len(items), least)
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

func AnyObject(name string, value any) (any, error) {
	if _, ok := value.(model.Object); !ok {
		return nil, Invalid("%s must be an object.", name)
	}
	return value, nil
}

// ObjectOf is an object with no members but the known ones.
func ObjectOf(known Members, required ...string) Shape {
	return func(name string, value any) (any, error) {
		if _, err := AnyObject(name, value); err != nil {
			return nil, err
		}
		checked, err := checkMembers(name+".", value.(model.Object), known, required)
		return model.Object(checked), err
	}
}

// ObjectWith is an object that may also have other members, which are kept.
func ObjectWith(known Members, required ...string) Shape {
	return func(name string, value any) (any, error) {
		object, _ := value.(model.Object)
		all := maps.Clone(known)
		for key := range object {
			if all[key] == nil {
				all[key] = Anything
			}
		}
		return ObjectOf(all, required...)(name, value)
	}
}

func checkMembers(prefix string, object model.Object, known Members, required []string) (Values, error) {
	checked := make(Values, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		check := known[key]
		if check == nil {
			return nil, Invalid("%q is not expected here. The choices are %q.", prefix+model.Brief(key),
				slices.Sorted(maps.Keys(known)))
		}
		var err error
		if checked[key], err = check(prefix+key, object[key]); err != nil {
			return nil, err
		}
	}
	for _, key := range required {
		if _, given := object[key]; !given {
			return nil, Invalid("%s%s is required.", prefix, key)
		}
	}
	return checked, nil
}

func Nullable(check Shape) Shape {
	return func(name string, value any) (any, error) {
		if value == nil {
			return nil, nil
		}
		return check(name, value)
	}
}

// Either takes the first shape that fits. If none does, the message is "<name> must be <wanted>."
func Either(wanted string, shapes ...Shape) Shape {
	return func(name string, value any) (any, error) {
		for _, check := range shapes {
			if checked, err := check(name, value); err == nil {
				return checked, nil
			}
		}
		return nil, Invalid("%s must be %s.", name, wanted)
	}
}

// And adds a rule about the checked value.
func (s Shape) And(rule func(name string, value any) error) Shape {
	return func(name string, value any) (any, error) {
		checked, err := s(name, value)
		if err != nil {
			return nil, err
		}
		return checked, rule(name, checked)
	}
}
