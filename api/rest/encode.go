package rest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"unironic/db/model"
)

// RawJSON is a value that is already encoded.
type RawJSON []byte

// AppendJSON encodes the values that answers are made of. Nil lists and objects are empty ones, as in Ironic.
//
// It exists because it avoids reflection. Compared with json.Marshal of each field, it saves two fifths of the CPU
// time of a request for 1,000 detailed nodes (35 ms against 58), and about a fifth for a single node. Marshalling
// a map for each node is slower still (83 ms). The figures are medians of the process's user and system time over
// whole requests, on the nodes of BenchmarkDetailedNodes, without PostgreSQL's share.
func AppendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(out, "null"...)
	case string:
		return appendString(out, value)
	case bool:
		return strconv.AppendBool(out, value)
	case json.Number:
		return append(out, value...)
	case int:
		return strconv.AppendInt(out, int64(value), 10)
	case int64:
		return strconv.AppendInt(out, value, 10)
	case time.Time:
		return appendTime(out, value)
	case RawJSON:
		return append(out, value...)
	case json.RawMessage:
		return appendStored(out, value)
	case model.Object:
		return appendObject(out, value)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(out, item)
		}
		return append(out, ']')
	default:
		encoded, err := json.Marshal(value)
		if err != nil {
			panic(fmt.Sprintf("encode %T: %v", value, err))
		}
		return append(out, encoded...)
	}
}

// appendTime starts from RFC 3339, the one layout that package time need not interpret.
func appendTime(out []byte, moment time.Time) []byte {
	out = moment.UTC().AppendFormat(append(out, '"'), time.RFC3339)
	zone := len(out) - len("Z")
	out = strconv.AppendInt(out[:zone], int64(1e6+moment.Nanosecond()/1e3), 10)
	out[zone] = '.' // It replaces the 1 that kept the leading zeros.
	return append(out, `+00:00"`...)
}

func appendObject(out []byte, object model.Object) []byte {
	if len(object) == 0 {
		return append(out, "{}"...)
	}
	if encoded, is := model.ForEncoding(object).(json.RawMessage); is {
		return appendStored(out, encoded)
	}
	keys := make([]string, 0, 16)
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = AppendJSON(append(appendString(out, key), ':'), object[key])
	}
	return append(out, '}')
}

func appendString(out []byte, text string) []byte {
	return append(appendEscaped(append(out, '"'), text), '"')
}

var isPlain = func() (plain [256]bool) {
	for char := ' '; char < utf8.RuneSelf; char++ {
		plain[char] = char != '"' && char != '\\'
	}
	return plain
}()

func appendEscaped(out []byte, text string) []byte {
	plainFrom := 0
	for i := 0; i < len(text); {
		if isPlain[text[i]] {
			i++
			continue
		}
		char, size := rune(text[i]), 1
		if char >= utf8.RuneSelf {
			char, size = utf8.DecodeRuneInString(text[i:])
		}
		switch {
		case char == '"' || char == '\\':
			out, plainFrom = append(append(out, text[plainFrom:i]...), '\\', byte(char)), i+size
		case char < ' ' || char == utf8.RuneError:
			out, plainFrom = fmt.Appendf(append(out, text[plainFrom:i]...), `\u%04x`, char), i+size
		}
		i += size
	}
	return append(out, text[plainFrom:]...)
}

// appendStored gives JSON that package encoding/json wrote the bytes that its decoded value would get here. The two
// differ only in what they escape.
func appendStored(out, stored []byte) []byte {
	out = slices.Grow(out, len(stored))
	for {
		plain, rest, escaped := bytes.Cut(stored, []byte(`\`))
		if replacement := []byte(string(utf8.RuneError)); bytes.Contains(plain, replacement) {
			plain = bytes.ReplaceAll(plain, replacement, []byte(`\ufffd`))
		}
		if out = append(out, plain...); !escaped {
			return out
		}
		length := 2
		if rest[0] == 'u' {
			length = 6
		}
		escape := stored[len(stored)-len(rest)-1:][:length]
		if char, _, _, err := strconv.UnquoteChar(string(escape), '"'); err == nil {
			out = appendEscaped(out, string(char))
		} else {
			out = append(out, escape...)
		}
		stored = rest[length-1:]
	}
}

func AnyList[V any](items []V) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// ListOfType undoes AnyList for a value that a shape has checked. Nil is an empty list.
func ListOfType[V any](value any) []V {
	items, _ := value.([]any)
	list := make([]V, len(items))
	for i, item := range items {
		list[i] = item.(V)
	}
	return list
}

// AppendOrNull encodes what OrNull returns.
func AppendOrNull(out []byte, text string) []byte {
	if text == "" {
		return append(out, "null"...)
	}
	return appendString(out, text)
}

// OrNull shows an empty string as null.
func OrNull[V ~string](text V) any {
	if text == "" {
		return nil
	}
	return string(text)
}
