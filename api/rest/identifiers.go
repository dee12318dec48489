package rest

import (
	"regexp"
	"strings"

	"github.com/google/uuid"

	"unironic/db/model"
)

var (
	logicalNamePattern = regexp.MustCompile(`^[A-Za-z0-9._~-]{1,255}$`)
	macPattern         = regexp.MustCompile(
		`^([0-9a-f]{2}(:[0-9a-f]{2}){5}|[0-9a-f]{2}(-[0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2})$`)
	macSeparators = strings.NewReplacer(":", "", "-", "", ".", "")
)

// ParseUUID reads the spellings that Ironic takes for a UUID, and returns the usual one.
func ParseUUID(text string) (string, bool) {
	digits := strings.ReplaceAll(strings.Trim(strings.TrimPrefix(text, "urn:uuid:"), "{}"), "-", "")
	id, err := uuid.Parse(digits)
	return id.String(), err == nil && len(digits) == 32
}

// ParseMAC reads an address written with colons, dashes or dots, and returns the stored form.
func ParseMAC(text string) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !macPattern.MatchString(text) {
		return "", false
	}
	d := macSeparators.Replace(text)
	return d[0:2] + ":" + d[2:4] + ":" + d[4:6] + ":" + d[6:8] + ":" + d[8:10] + ":" + d[10:12], true
}

func ParsedBy(parse func(string) (string, bool), wanted string) Shape {
	return TextThat(func(name, text string) (string, error) {
		normal, ok := parse(text)
		if !ok {
			return "", Invalid("%s is %q, and must be %s.", name, model.Brief(text), wanted)
		}
		return normal, nil
	})
}

func Matching(pattern *regexp.Regexp, wanted string) Shape {
	return ParsedBy(func(text string) (string, bool) { return text, pattern.MatchString(text) }, wanted)
}

const nameRule = "1 to 255 of the characters A-Z a-z 0-9 - . _ ~"

var (
	UUID        = ParsedBy(ParseUUID, "a UUID")
	MACAddress  = ParsedBy(ParseMAC, "a MAC address such as 52:54:00:12:34:56")
	LogicalName = Matching(logicalNamePattern, nameRule)
	// OptionalName is for the resources where Ironic lets an empty name pass.
	OptionalName = Either("empty, or "+nameRule, OneOf(""), LogicalName)
	UUIDOrName   = ParsedBy(func(text string) (string, bool) {
		if id, ok := ParseUUID(text); ok {
			return id, true
		}
		return text, logicalNamePattern.MatchString(text)
	}, "a UUID or a name")
)
