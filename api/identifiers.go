package api

import (
	"regexp"
	"strings"

	"github.com/google/uuid"
)

var (
	logicalNamePattern = regexp.MustCompile(`^[A-Za-z0-9._~-]{1,255}$`)
	hostNamePattern    = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9_-]{0,62}[a-z0-9])*\.?$`)
	macPattern         = regexp.MustCompile(`^([0-9a-f]{2}(:[0-9a-f]{2}){5}|[0-9a-f]{2}(-[0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2})$`)
	macSeparators      = strings.NewReplacer(":", "", "-", "", ".", "")
)

// parseUUID reads the spellings that Ironic takes for a UUID, and returns the usual one.
func parseUUID(text string) (string, bool) {
	digits := strings.ReplaceAll(strings.Trim(strings.TrimPrefix(text, "urn:uuid:"), "{}"), "-", "")
	id, err := uuid.Parse(digits)
	return id.String(), err == nil && len(digits) == 32
}

// parseMAC reads an address written with colons, dashes or dots, and returns the stored form.
func parseMAC(text string) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !macPattern.MatchString(text) {
		return "", false
	}
	d := macSeparators.Replace(text)
	return d[0:2] + ":" + d[2:4] + ":" + d[4:6] + ":" + d[6:8] + ":" + d[8:10] + ":" + d[10:12], true
}

func parsedBy(parse func(string) (string, bool), wanted string) shape {
	return textThat(func(name, text string) (string, error) {
		normal, ok := parse(text)
		if !ok {
			return "", invalid("%s is %q, and must be %s.", name, brief(text), wanted)
		}
		return normal, nil
	})
}

func matching(pattern *regexp.Regexp, wanted string) shape {
	return parsedBy(func(text string) (string, bool) { return text, pattern.MatchString(text) }, wanted)
}

const nameRule = "1 to 255 of the characters A-Z a-z 0-9 - . _ ~"

var (
	uuidText    = parsedBy(parseUUID, "a UUID")
	macAddress  = parsedBy(parseMAC, "a MAC address such as 52:54:00:12:34:56")
	logicalName = matching(logicalNamePattern, nameRule)
	// optionalName is for the resources where Ironic lets an empty name pass.
	optionalName = either("empty, or "+nameRule, oneOf(""), logicalName)
	uuidOrName   = parsedBy(func(text string) (string, bool) {
		if id, ok := parseUUID(text); ok {
			return id, true
		}
		return text, logicalNamePattern.MatchString(text)
	}, "a UUID or a name")
)

// identColumn says in which column to look for an identifier. One shaped like a UUID is only that.
func identColumn(ident string) (column, value string, err error) {
	if id, ok := parseUUID(ident); ok {
		return "uuid", id, nil
	}
	_, err = uuidOrName("The identifier", ident)
	return "name", ident, err
}
