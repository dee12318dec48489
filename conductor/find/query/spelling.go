package query

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"unironic/db/model"
)

// The index and the query both go through these functions, which is why a spelling does not matter.

const (
	hexDigits  = "0123456789abcdef"
	macDigits  = 12
	uuidDigits = 32
)

var (
	withoutPunctuation = strings.NewReplacer(":", "", "-", "", ".", "", " ", "", "_", "", "/", "")

	// unpaddedMAC is whole, but may lack leading zeros, as arp prints it on BSD.
	unpaddedMAC = regexp.MustCompile(`^[0-9a-f]{1,2}(?:[-:. ][0-9a-f]{1,2}){5}$`)
	// partOfMAC takes only what no name or IP address is likely to be.
	partOfMAC = regexp.MustCompile(strings.ReplaceAll(
		`^(?:X{6,}|:?X{2}(?::X{2})+(?::X?)?|X{2}(?:-X{2}){2,}|X{4}(?:[-.:]X{4}){1,2}|X{6}[-:]X{6})$`, "X", "[0-9a-f]"))
	partOfUUID = regexp.MustCompile(`^[0-9a-f]{8,}(?:-[0-9a-f]*){0,4}$`)
	paddedIPv4 = regexp.MustCompile(`^0*(\d{1,3})\.0*(\d{1,3})\.0*(\d{1,3})\.0*(\d{1,3})$`)

	bareVersion = regexp.MustCompile(`^v?\d[0-9a-z._+-]*$`)
	// versionInText finds 2.76 in "U30 v2.76 (02/09/2023)".
	versionInText = regexp.MustCompile(`(?:^|[^0-9a-z])v?(\d+(?:\.\d+)+[0-9a-z._+-]*)`)
	versionPart   = regexp.MustCompile(`\d+|[a-z]+`)
	digitRun      = regexp.MustCompile(`\d+`)
)

// Lower folds ASCII letters only, as the SQL does.
func Lower(text string) string {
	return strings.Map(func(char rune) rune {
		if 'A' <= char && char <= 'Z' {
			return char + 'a' - 'A'
		}
		return char
	}, text)
}

// MemberName spells the name of a member, a setting or a component so that it needs no quotes.
func MemberName(name string) string {
	return strings.Map(func(char rune) rune {
		if char <= ' ' || strings.ContainsRune(`=!<>~,"'`, char) {
			return '_'
		}
		return char
	}, Lower(Plain(name)))
}

// SpellMAC returns the digits of a MAC address or of a part of one, or "".
func SpellMAC(text string) string {
	if text = Lower(text); unpaddedMAC.MatchString(text) {
		var digits strings.Builder
		for octet := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune("-:. ", char) }) {
			digits.WriteString(strings.Repeat("0", 2-len(octet)) + octet)
		}
		return digits.String()
	}
	if text = strings.TrimPrefix(text, "0x"); partOfMAC.MatchString(text) {
		return withoutPunctuation.Replace(text)
	}
	return ""
}

// SpellUUID returns the digits of a UUID or of a part that has at least 8, or "".
func SpellUUID(text string) string {
	text = strings.Trim(strings.TrimPrefix(Lower(text), "urn:uuid:"), "{}")
	if digits := strings.ReplaceAll(text, "-", ""); partOfUUID.MatchString(text) && len(digits) <= uuidDigits {
		return digits
	}
	return ""
}

// SpellSerial drops the punctuation that labels print and firmware leaves out.
func SpellSerial(text string) string { return withoutPunctuation.Replace(Lower(text)) }

// Address is where a BMC is. Path names one of its systems. Port and Path may be empty.
type Address struct {
	Scheme, Host, Port, Path string
}

// ReadAddress takes a host or a URL, and drops any login. Host is empty if the text is neither.
func ReadAddress(text string) (a Address) {
	text = Lower(strings.TrimSpace(text))
	if scheme, rest, found := strings.Cut(text, "://"); found {
		a.Scheme, text = scheme, rest
	}
	text = text[strings.LastIndex(text, "@")+1:]
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	a.Host, a.Path, _ = strings.Cut(text, "/")
	if host, port, err := net.SplitHostPort(a.Host); err == nil {
		a.Host, a.Port = host, port
	}
	a.Host = paddedIPv4.ReplaceAllString(strings.Trim(a.Host, "[]"), "$1.$2.$3.$4")
	if ip, err := netip.ParseAddr(a.Host); err == nil {
		a.Host = ip.WithZone("").Unmap().String()
	} else if strings.Trim(a.Host, "0123456789.") != "" {
		a.Host = strings.TrimSuffix(a.Host, ".") // A name may end at the root. "10.0.1." is the start of an address.
	}
	if a.Path = strings.Trim(a.Path, "/"); !strings.Contains(a.Path, "systems/") {
		a.Path = ""
	}
	if strings.ContainsAny(a.Host+a.Path, " |") || strings.Trim(a.Port, "0123456789") != "" {
		return Address{}
	}
	return a
}

func (a Address) isIP() bool {
	_, err := netip.ParseAddr(a.Host)
	return err == nil
}

// String is the host, with the port if there is one.
func (a Address) String() string {
	if a.Port == "" {
		return a.Host
	}
	return net.JoinHostPort(a.Host, a.Port)
}

// Spelling is the address's item in model.SpeltAddresses.
func (a Address) Spelling() string { return a.Host + "|" + a.Port + "|" + a.Path }

// tests find the nodes at an address, as far as it is given. A node that names no system has whichever is asked for.
func (a Address) tests() []model.SearchTest {
	if a.Port == "" && a.Path == "" {
		tests := []model.SearchTest{item(model.SpeltHosts, a.Host)}
		if !a.isIP() && !strings.ContainsAny(a.Host, ".*") {
			tests = append(tests, test(model.SpeltHosts, model.IsLike, "% "+like(a.Host)+".%"))
		}
		return tests
	}
	a.Port, a.Path = cmp.Or(a.Port, "*"), cmp.Or(a.Path, "*")
	return []model.SearchTest{
		item(model.SpeltAddresses, a.Spelling()), item(model.SpeltAddresses, Address{Host: a.Host, Port: a.Port}.Spelling()),
	}
}

// NaturalOrder returns a text whose bytes sort web-2 before web-10.
func NaturalOrder(text string) string { return digitRun.ReplaceAllStringFunc(Lower(text), numberOrder) }

// numberOrder puts a number's length before it: as one digit up to 8, and with one more 9 for each further 9.
func numberOrder(digits string) string {
	digits = strings.TrimLeft(digits, "0")
	return strings.Repeat("9", len(digits)/9) + string(rune('0'+len(digits)%9)) + digits
}

// VersionOrder returns a text whose bytes sort 1.9 before 1.10, and that is the same for 1.8, v1.08 and 1.8.0.
func VersionOrder(text string) string {
	if text = Lower(text); bareVersion.MatchString(text) {
		text = strings.TrimPrefix(text, "v")
	} else if found := versionInText.FindStringSubmatch(text); found != nil {
		text = found[1]
	}
	parts := versionPart.FindAllString(text, -1)
	for len(parts) > 1 && strings.Trim(parts[len(parts)-1], "0") == "" {
		parts = parts[:len(parts)-1]
	}
	return NaturalOrder(strings.Join(parts, "."))
}
