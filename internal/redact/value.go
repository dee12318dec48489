package redact

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Value is Text for decoded JSON, at any depth. It also hides what stands under a secret's name. It returns a copy of
// the same shape, except that a config drive becomes one mask. Values of other types are returned as they are.
func Value(value any, known ...string) any {
	switch value := value.(type) {
	case string:
		return Text(value, known...)
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			if shown[i] = Value(item, known...); followsSecretOption(value, i) {
				shown[i] = hideAll(item)
			}
		}
		return shown
	case map[string]any:
		return Object(value, known...)
	default:
		return value
	}
}

// Object is Value for an object. The result is never nil.
func Object(object map[string]any, known ...string) map[string]any {
	shown := make(map[string]any, len(object))
	for key, value := range object {
		name := Text(key) // A key may be a registry's URL.
		switch {
		case key == "configdrive" && value != nil:
			shown[name] = Mask
		case holdsSecret(object, key):
			shown[name] = hideAll(value)
		case isAddressWithLogin(key, value):
			shown[name] = Address(value.(string))
		case key == "raw_bytes":
			shown[name] = withoutCommandData(value)
		default:
			shown[name] = Value(value, known...)
		}
	}
	return shown
}

// holdsSecret reports whether a member of an object is a secret as a whole.
func holdsSecret(object map[string]any, key string) bool {
	switch key {
	case "value": // as in a BIOS setting
		name, _ := object["name"].(string)
		return NamesSecret(name)
	case "content", "contents": // of a file for the instance
		return object["path"] != nil
	}
	inner, _ := object[key].(map[string]any)
	return NamesSecret(key) && inner["name"] != key // A setting under its own name says itself what is secret.
}

// isAddressWithLogin spots a BMC's or a proxy's address that has no scheme, whose login only the key gives away.
func isAddressWithLogin(key string, value any) bool {
	text, _ := value.(string)
	return (strings.HasSuffix(key, "_address") || strings.HasSuffix(key, "_proxy")) && !strings.Contains(key, "mail") &&
		strings.Contains(text, "@") && !strings.Contains(text, "://")
}

// followsSecretOption spots the value in a command such as ["login", "--password", "x"].
func followsSecretOption(items []any, i int) bool {
	option, _ := items[max(i-1, 0)].(string)
	return i > 0 && strings.HasPrefix(option, "-") && !strings.ContainsAny(option, "= ") && NamesSecret(option)
}

// Operands is for the arguments of an operation. If one is the path of a secret, such as /driver_info/ipmi_password,
// it hides all the others.
func Operands(operands map[string]any) map[string]any {
	named := false
	shown := hideAllBut(operands, func(text string) bool {
		isPath := secretPath.MatchString(text) && NamesSecret(text)
		named = named || isPath
		return isPath
	})
	if !named {
		return operands
	}
	return shown.(map[string]any)
}

// Whole hides every text and number in an object, for one whose secrets have no shape or name to go by.
func Whole(object map[string]any) map[string]any { return hideAll(object).(map[string]any) }

var secretPath = regexp.MustCompile(`^(?:[/{]|driver_info|instance_info|properties|extra)[-\w/.\[\]]*}?$`)

func hideAll(value any) any { return hideAllBut(value, func(string) bool { return false }) }

// hideAllBut masks every number in a value, and every text that is not to be kept.
func hideAllBut(value any, keep func(string) bool) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			shown[i] = hideAllBut(item, keep)
		}
		return shown
	case map[string]any:
		shown := make(map[string]any, len(value))
		for key, member := range value {
			shown[Text(key)] = hideAllBut(member, keep)
		}
		return shown
	default:
		if text, isText := value.(string); isText && (text == "" || keep(text)) {
			return value
		}
		return Mask
	}
}

// withoutCommandData keeps the two bytes that name a raw IPMI command. The rest may be a password.
func withoutCommandData(value any) any {
	text, _ := value.(string)
	if bytes := strings.Fields(text); len(bytes) > 2 {
		return bytes[0] + " " + bytes[1] + " " + Mask
	}
	return Value(value)
}

// Limits on Find, which runs for each change of a node. Each known secret then costs a pass over a text.
const (
	mostKnown       = 200
	longestKnown    = 4096
	longestSearched = 16 << 10
	mostSearched    = 256 << 10
)

// Find returns the secrets that Value would hide, to be known where another program repeats one on its own.
func Find(values ...any) []string {
	var f finder
	for _, value := range values {
		f.searched = 0
		f.walk(value, false)
	}
	return f.found
}

type finder struct {
	found []string
	// searched counts the bytes of keys and texts in the present value.
	searched int
}

func (f *finder) walk(value any, secret bool) {
	if f.searched > mostSearched {
		return
	}
	switch value := value.(type) {
	case json.Number:
		f.walk(value.String(), secret)
	case string:
		if secret {
			f.addWithParts(value)
		}
		value = value[:min(len(value), longestSearched)]
		f.searched += len(value)
		for _, at := range shapesIn(value) {
			f.addWithParts(value[at.from:at.to])
		}
	case []any:
		for i, item := range value {
			f.walk(item, secret || followsSecretOption(value, i))
		}
	case map[string]any:
		for key, member := range value {
			f.searched += len(key)
			// Of a config drive, only what is a secret by itself: its host name must stay readable.
			f.walk(member, key != "configdrive" && (secret || holdsSecret(value, key)))
		}
	}
}

// addWithParts also adds a login's password, a header's token, and those values of a query that may be a signature.
func (f *finder) addWithParts(secret string) {
	const shortestToken = 16
	if len(secret) > longestKnown || len(f.found) >= mostKnown {
		return
	}
	f.add(secret)
	if user, password, isLogin := strings.Cut(secret, ":"); isLogin && !strings.ContainsAny(user, "=&\n") {
		if f.add(password); len(user) >= shortestToken {
			f.add(user)
		}
	}
	if scheme, token, _ := strings.Cut(secret, " "); scheme == "Basic" || scheme == "Bearer" {
		f.add(token)
	}
	for parameter := range strings.SplitSeq(secret, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if strings.Trim(value, "=") != "" &&
			(NamesSecret(name) || len(value) >= shortestToken && !strings.Contains(value, ".")) {
			f.add(value)
		}
	}
}

func (f *finder) add(secret string) {
	plain, _ := url.PathUnescape(secret)
	for _, form := range []string{secret, plain} {
		if form != "" && form != Mask && len(f.found) < mostKnown && !slices.Contains(f.found, form) {
			f.found = append(f.found, form)
		}
	}
}
