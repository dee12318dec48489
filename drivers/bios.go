package drivers

import (
	"context"
	"math/big"
	"slices"
	"strings"
)

// The attribute types whose values are not plain text.
const (
	BIOSBoolean  = "Boolean"
	BIOSInteger  = "Integer"
	BIOSPassword = "Password"
)

// BIOSSetting is one attribute. All but Name and Value come from the registry, and are nil without it.
type BIOSSetting struct {
	Name string `json:"name"`
	// Value is text such as "true", "false" or "42", or nil for null and for a password.
	Value           *string  `json:"value"`
	AttributeType   *string  `json:"attribute_type"`
	AllowableValues []string `json:"allowable_values"`
	LowerBound      *int64   `json:"lower_bound"`
	UpperBound      *int64   `json:"upper_bound"`
	MinLength       *int64   `json:"min_length"`
	MaxLength       *int64   `json:"max_length"`
	ReadOnly        *bool    `json:"read_only"`
	ResetRequired   *bool    `json:"reset_required"`
	Unique          *bool    `json:"unique"`
}

// BIOSValues maps attribute names to values as text. A caller turns JSON numbers and booleans into
// text with fmt.Sprint.
type BIOSValues map[string]string

// BIOSState is what holds now and what the next boot will change.
type BIOSState struct {
	// Current leaves out attributes that are null, as passwords are.
	Current BIOSValues
	// WriteOnly names those attributes.
	WriteOnly []string
	// Text names the attributes that hold strings, where "007" is not "7".
	Text []string
	// Pending holds only staged values that differ from Current.
	Pending BIOSValues
	// Messages are the BMC's complaints about the last time it applied settings, which may be long ago.
	Messages []string
}

// Unapplied lists, sorted, the wanted attributes that have another value now or do not exist.
// Write-only attributes cannot be compared, and are never listed.
func (s BIOSState) Unapplied(want BIOSValues) []string {
	return s.differing(want, nil)
}

// Unstaged lists, sorted, the wanted attributes that would have another value after a reboot.
// If it and Unapplied are empty, and no wanted attribute is write-only, there is nothing to do.
func (s BIOSState) Unstaged(want BIOSValues) []string {
	return s.differing(want, s.Pending)
}

func (s BIOSState) differing(want, pending BIOSValues) []string {
	var names []string
	for name, wanted := range want {
		value, known := pending[name]
		if !known {
			value, known = s.Current[name]
		}
		same := SameBIOSValue(value, wanted)
		if slices.Contains(s.Text, name) {
			same = same && strings.EqualFold(strings.TrimSpace(value), strings.TrimSpace(wanted))
		}
		if !slices.Contains(s.WriteOnly, name) && (!known || !same) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// SameBIOSValue compares two values, whatever the spelling of a boolean or a whole number and the
// space around them.
func SameBIOSValue(a, b string) bool {
	return plainBIOSValue(a) == plainBIOSValue(b)
}

func plainBIOSValue(value string) string {
	value = strings.TrimSpace(value)
	if lower := strings.ToLower(value); lower == "true" || lower == "false" {
		return lower
	}
	if number, ok := new(big.Int).SetString(value, 10); ok {
		return number.String()
	}
	return value
}

// BIOS reads and changes firmware settings.
type BIOS interface {
	// BIOSSettings is sorted by name, and empty for a machine with no BIOS resource. It reads the
	// registry, which is large: use BIOSState to wait for a change.
	BIOSSettings(ctx context.Context) ([]BIOSSetting, error)
	// BIOSState fails with ErrUnsupported for a machine with no BIOS resource, as the calls below do.
	BIOSState(ctx context.Context) (BIOSState, error)
	// CheckBIOS fails as StageBIOS would for values that are wrong, and writes nothing.
	CheckBIOS(ctx context.Context, want BIOSValues) error
	// StageBIOS sends the values that do not hold yet, each in its attribute's type, for the next
	// boot. If none is Unstaged or write-only it writes nothing, so it is safe to repeat. It fails
	// with ErrInvalid, naming the attributes, if any is unknown, read-only or out of range. A BMC
	// may accept a value and drop it at boot: check Unapplied afterwards. It fails with ErrPending,
	// as ResetBIOS does, while the BMC holds an earlier change for the next boot and takes no other.
	StageBIOS(ctx context.Context, want BIOSValues) (Receipt, error)
	// ResetBIOS asks for the factory settings at the next boot. Nothing shows that it has been
	// asked; asking again before that boot does no harm.
	ResetBIOS(ctx context.Context) (Receipt, error)
}
