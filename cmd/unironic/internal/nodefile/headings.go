package nodefile

import (
	"regexp"
	"strings"
	"unicode"
)

// Role is what a column or a key holds.
type Role string

// Their values are as messages name them.
const (
	Other    Role = ""
	Name     Role = "name"
	UUID     Role = "UUID"
	Address  Role = "BMC address"
	Port     Role = "BMC port"
	System   Role = "system"
	Username Role = "user name"
	Password Role = "password"
	MAC      Role = "MAC address"
)

const (
	// bmc matches what people call a BMC.
	bmc = `bmc|ipmi|redfish|i?drac|ilo|irmc|xcc|imm|cimc|oob`
	// anyBMC may begin a heading about one. TripleO's "pm" is for power management.
	anyBMC = `(?:` + bmc + `|mgmt|management|pm)?`
)

var (
	remark   = regexp.MustCompile(`\(.*\)|^\W*driver.?info`)
	headings = []struct {
		role Role
		form *regexp.Regexp
	}{
		{Name, whole(`(?:ironic|baremetal)?(?:nodes?|host|server|machine)?(?:name)?`)},
		{UUID, whole(`(?:ironic|baremetal)?(?:nodes?|host|server|machine)?uuid|nodeid`)},
		{Address, whole(anyBMC + `(?:ip|(?:ip)?(?:address|addr|url|host|hostname))|` + bmc)},
		{Port, whole(anyBMC + `port`)},
		{System, whole(anyBMC + `system(?:id|path)`)},
		{Username, whole(anyBMC + `(?:user|username|userid|login|account)`)},
		{Password, whole(anyBMC + `(?:passwords?|passwd|pass|pwd|pw)`)},
		{MAC, whole(`(?:(?:pxe|boot|provisioning|host|nic|eth|eno|port)\d*)*mac(?:s|addr|address|addresses)?\d*|nics?\d*|ports`)},
	}
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// Fold returns the form in which headings are compared: their letters and digits, without a remark in brackets.
func Fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, remark.ReplaceAllString(strings.ToLower(heading), ""))
}

// RoleOf reads a column's heading or a YAML key, however it is cased and spaced.
func RoleOf(heading string) Role {
	if heading = Fold(heading); heading != "" {
		for _, known := range headings {
			if known.form.MatchString(heading) {
				return known.role
			}
		}
	}
	return Other
}

// NamesNode reports whether a node can be told by a value of this role.
func (r Role) NamesNode() bool { return r == Name || r == UUID || r == Address }
