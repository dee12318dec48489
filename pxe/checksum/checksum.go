// Package checksum reads image checksums as people type them and as distributions publish them.
//
// It returns one digest in the form the agent compares, or an error that names the cause. It never
// picks between digests that disagree.
package checksum

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Sum is a digest in lower-case hex, with its algorithm as Python's hashlib names it.
type Sum struct {
	Algorithm string `json:"algorithm"`
	Hex       string `json:"hex"`
}

// algorithms is ordered from weakest to strongest.
var algorithms = []struct {
	name   string
	digits int
}{{"md5", 32}, {"sha1", 40}, {"sha224", 56}, {"sha256", 64}, {"sha384", 96}, {"sha512", 128}}

const algorithmNames = "md5, sha1, sha224, sha256, sha384 or sha512"

var (
	hexOnly      = regexp.MustCompile(`^[0-9a-f]+$`)
	digestWord   = regexp.MustCompile(`\b[0-9a-f]{32,}(\s|$)`)
	withFileName = regexp.MustCompile(`^([0-9a-f]{32,})\s+.*[^0-9a-f\s].*$`)
	prefixed     = regexp.MustCompile(`^((?:md|sha)[-_0-9a-z]{1,8})\s*[:= ]\s*(.*)$`)
)

// Parse checks one digest. With no algorithm, it is taken from a prefix such as "sha256:" or from the length.
func Parse(algorithm, value string) (Sum, error) {
	algorithm, err := parseAlgorithm(algorithm)
	if err != nil {
		return Sum{}, err
	}
	value = strings.ToLower(trim(value))
	if match := prefixed.FindStringSubmatch(value); match != nil {
		named, err := parseAlgorithm(match[1])
		if err != nil {
			return Sum{}, err
		}
		if algorithm != "" && algorithm != named {
			return Sum{}, fmt.Errorf("the checksum is marked %s but the algorithm given is %s", named, algorithm)
		}
		algorithm, value = named, match[2]
	}
	if len(digestWord.FindAllString(value, 2)) > 1 {
		return Sum{}, errors.New("the checksum holds several digests: give the image's own, " +
			"or the URL of the checksum file")
	}
	// People paste a whole line of sha256sum's output.
	if match := withFileName.FindStringSubmatch(value); match != nil {
		value = match[1]
	}
	value = strings.Join(strings.Fields(value), "")
	if value == "" {
		return Sum{}, fmt.Errorf("the checksum is empty: give a hex digest (%s) or the URL of a checksum file",
			algorithmNames)
	}
	if !hexOnly.MatchString(value) {
		// The value is not quoted: it may be a mistyped URL with credentials.
		return Sum{}, fmt.Errorf("the checksum is neither a hex digest (%s) nor the URL of a checksum file",
			algorithmNames)
	}
	for _, known := range algorithms {
		if known.name == algorithm && known.digits != len(value) {
			return Sum{}, fmt.Errorf("a %s checksum has %d hex digits, but this one has %d",
				algorithm, known.digits, len(value))
		}
		if known.name == algorithm || (algorithm == "" && known.digits == len(value)) {
			return Sum{Algorithm: known.name, Hex: value}, nil
		}
	}
	return Sum{}, fmt.Errorf("the checksum has %d hex digits, which fits no algorithm: md5 has 32, "+
		"sha256 64 and sha512 128", len(value))
}

func parseAlgorithm(given string) (string, error) {
	name := strings.TrimSuffix(strings.ToLower(trim(given)), "sum")
	name = strings.NewReplacer("sha2-", "sha", "-", "", "_", "", " ", "").Replace(name)
	if trim(given) == "" {
		return "", nil
	}
	for _, known := range algorithms {
		if known.name == name {
			return name, nil
		}
	}
	return "", fmt.Errorf("unknown checksum algorithm %.40q: use %s", given, algorithmNames)
}

// trim removes the spaces, quotes and invisible marks that come along with pasted text.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Cf, r) ||
			strings.ContainsRune(`"'“”‘’`, r)
	})
}
