package inspection

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
)

type operator struct {
	signature string
	test      func(args model.Object) (bool, error)
}

var operators = map[string]operator{
	"eq":       {"values force_strings?", ordered(0)},
	"lt":       {"values force_strings?", ordered(-1)},
	"gt":       {"values force_strings?", ordered(1)},
	"is-empty": {"value", onValue(func(v any) bool { return v == absent{} || isEmpty(v) })},
	"is-none":  {"value", onValue(func(v any) bool { return v == absent{} || v == nil })},
	"is-true":  {"value", onValue(func(v any) bool { return says(v, true, "yes", "true") })},
	"is-false": {"value", onValue(func(v any) bool { return v == nil || says(v, false, "no", "false") })},
	"one-of":   {"value values?", oneOf},
	"in-net":   {"address subnet", inNet},
	"matches":  {"value regex", searching(true)},
	"contains": {"value regex", searching(false)},
}

type condition struct {
	operation
	operator
	inverted bool
	multiple string
}

func parseCondition(source model.Object) (condition, error) {
	name, inverted := strings.CutPrefix(model.Text(source, "op"), "!")
	name = strings.TrimSpace(name)
	c := condition{
		operator: operators[name], inverted: inverted, multiple: cmp.Or(model.Text(source, "multiple"), "any"),
	}
	if c.test == nil {
		return c, fmt.Errorf("there is no operator %q", name)
	}
	if !slices.Contains([]string{"any", "all", "first", "last"}, c.multiple) {
		return c, fmt.Errorf("%s: multiple must be any, all, first or last", name)
	}
	var err error
	c.operation, err = parseOperation(name, c.signature, source)
	return c, err
}

func (c condition) holds(s scope) (bool, error) {
	s.typed = true
	var results []bool
	for _, s := range s.each(c.loop) {
		args := maps.Clone(c.args)
		for name, value := range args {
			// Braces in a pattern are regular-expression syntax, unless a loop has an item to put in.
			if name != "regex" || len(c.loop) > 0 {
				args[name] = s.expand(value)
			}
		}
		result, err := c.test(args)
		if err != nil {
			return false, err
		}
		results = append(results, result != c.inverted)
	}
	switch c.multiple {
	case "all":
		return !slices.Contains(results, false), nil
	case "last":
		return results[len(results)-1], nil
	default: // In Ironic, "first" stops at the first item that holds, so it means "any".
		return slices.Contains(results, true), nil
	}
}

func onValue(test func(any) bool) func(model.Object) (bool, error) {
	return func(args model.Object) (bool, error) { return test(args["value"]), nil }
}

func says(value any, truth bool, words ...string) bool {
	if _, isNumber := value.(json.Number); isNumber {
		n, ok := numeric(value)
		return ok && (n.Sign() != 0) == truth
	}
	return slices.Contains(words, strings.ToLower(pythonText(value)))
}

// ordered tests that each value compares to the next with the wanted sign.
func ordered(want int) func(model.Object) (bool, error) {
	return func(args model.Object) (bool, error) {
		values, ok := args["values"].([]any)
		if !ok {
			return false, errors.New("values must be a list")
		}
		asText, _ := boolean.Parse(args["force_strings"])
		for index := 1; index < len(values); index++ {
			if sign, ok := compare(values[index-1], values[index], asText); !ok || sign != want {
				return false, nil
			}
		}
		return true, nil
	}
}

// compare orders two values as numbers if either is one, and otherwise by their text.
func compare(a, b any, asText bool) (sign int, ok bool) {
	if a == (absent{}) || b == (absent{}) {
		return 0, false
	}
	_, aIsNumber := a.(json.Number)
	_, bIsNumber := b.(json.Number)
	if asText || !aIsNumber && !bIsNumber {
		sign = strings.Compare(pythonText(a), pythonText(b))
		return sign, asText || sign == 0 || a != nil && b != nil
	}
	x, aOK := numeric(a)
	y, bOK := numeric(b)
	if !aOK || !bOK {
		return 0, false
	}
	return x.Cmp(y), true
}

func oneOf(args model.Object) (bool, error) {
	values, ok := args["values"].([]any)
	if !ok && args["values"] != nil && args["values"] != (absent{}) {
		return false, errors.New("values must be a list")
	}
	return slices.ContainsFunc(values, func(value any) bool {
		sign, ok := compare(args["value"], value, false)
		return ok && sign == 0
	}), nil
}

func inNet(args model.Object) (bool, error) {
	subnet, err := parseSubnet(pythonText(args["subnet"]))
	address, ok := parseIP(pythonText(args["address"]))
	return ok && subnet.Contains(address), err
}

func parseSubnet(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	subnet, err := netip.ParsePrefix(text)
	if err != nil {
		return subnet, errors.New("subnet must look like 192.0.2.0/24")
	}
	return subnet, nil
}

func searching(whole bool) func(model.Object) (bool, error) {
	return func(args model.Object) (bool, error) {
		pattern, err := compile(pythonText(args["regex"]))
		if err != nil || args["value"] == (absent{}) || args["regex"] == (absent{}) {
			return false, err
		}
		text := pythonText(args["value"])
		pattern.Longest()
		span := pattern.FindStringIndex(text)
		return span != nil && (!whole || span[0] == 0 && span[1] == len(text)), nil
	}
}

func compile(regex string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(regex)
	if err != nil {
		return nil, errors.New("regex is not valid in RE2 syntax, which has no lookaround or backreferences")
	}
	return pattern, nil
}
