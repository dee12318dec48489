package checksum

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// entry is one line of a checksum file. Its name is empty for a lone digest.
type entry struct {
	Sum

	name string
	line int
}

func (e entry) describe() string {
	if e.name == "" {
		return fmt.Sprintf("%s on line %d", e.Hex, e.line)
	}
	return fmt.Sprintf("%s for %.200q on line %d", e.Hex, e.name, e.line)
}

const (
	digestPattern = `"?(?P<digest>[0-9a-f]{32,128})"?`
	tagPattern    = `(?P<tag>(?:md|sha|blake|sm|rmd)[-_/0-9a-z]{1,10})`
)

// lineForms are tried in order; the first that matches decides.
var lineForms = []*regexp.Regexp{
	// BSD and OpenSSL: SHA256 (name) = digest
	regexp.MustCompile(`(?i)^(?P<tag>[-_/0-9a-z]+)\s*\((?P<name>.*)\)\s*=\s*` + digestPattern + `$`),
	// GNU: digest *name; a lone digest; PowerShell: SHA256 digest name
	regexp.MustCompile(`(?i)^(?:` + tagPattern + `[\s:=]+)?` + digestPattern + `(?:[\s,;]+\*?(?P<name>.*))?$`),
	// Release notes: name: digest
	regexp.MustCompile(`(?i)^(?P<name>.+?)[\s:=,;]+(?:` + tagPattern + `[\s:=]+)?` + digestPattern + `$`),
}

var trailingComment = regexp.MustCompile(`\s+#(\s.*)?$`)

func parseEntries(text string) []entry {
	var entries []entry
	inSignature := false
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		line = strings.TrimSpace(strings.Map(plainRune, line))
		if strings.HasPrefix(line, "-----") {
			inSignature = strings.Contains(line, "BEGIN PGP SIGNATURE")
		}
		if inSignature || strings.HasPrefix(line, "#") {
			continue
		}
		if e, ok := parseLine(line); ok {
			e.line = number
			entries = append(entries, e)
		}
	}
	return entries
}

func parseLine(line string) (entry, bool) {
	line = strings.TrimPrefix(line, "- ") // PGP's escape, or a list's bullet
	line = strings.TrimPrefix(line, `\`)  // GNU's mark for a name with backslashes
	line = trailingComment.ReplaceAllString(line, "")
	for _, form := range lineForms {
		match := form.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		sum, err := Parse(match[form.SubexpIndex("tag")], match[form.SubexpIndex("digest")])
		name := strings.ReplaceAll(trim(match[form.SubexpIndex("name")]), `\`, "/")
		if name == "-" || name == "stdin" { // The image was piped into the tool.
			name = ""
		}
		return entry{Sum: sum, name: name}, err == nil
	}
	return entry{}, false
}

// plainRune turns every kind of space into a plain one and drops what cannot be seen, such as a BOM.
func plainRune(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsControl(r), unicode.Is(unicode.Cf, r):
		return -1
	default:
		return r
	}
}
