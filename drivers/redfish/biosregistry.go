package redfish

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"unironic/drivers"
)

const (
	maxRegistries   = 64
	maxRegistrySize = 16 << 20
)

// mayBeBIOSRegistry saves reading the message registries, which are many and large.
var mayBeBIOSRegistry = regexp.MustCompile(`(?i)bios|attr`)

// registry describes BIOS attributes by name.
type registry map[string]registryEntry

type registryEntry struct {
	AttributeName, Type                          string
	Value                                        []struct{ ValueName, ValueDisplayName json.RawMessage }
	LowerBound, UpperBound, MinLength, MaxLength number
	ReadOnly, ResetRequired                      flag
	IsSystemUniqueProperty                       flag
}

type registryFile struct {
	ID       string `json:"Id"`
	Registry string
	Location []registryLocation
}

type registryDocument struct {
	ID              string `json:"Id"`
	RegistryEntries struct{ Attributes []registryEntry }
	Messages        map[string]registryMessage
}

type registryLocation struct {
	Language string
	URI      link `json:"Uri"`
	// Without a URI, the registry is the file ArchiveFile in a ZIP archive.
	ArchiveURI  link `json:"ArchiveUri"`
	ArchiveFile string
}

// registry reads the attribute registry. It is empty if the BMC cannot show one, since the settings are useful without
// it.
func (op *operation) registry(ctx context.Context, name string) (registry, error) {
	entries := registry{}
	for _, entry := range op.findRegistry(ctx, name).RegistryEntries.Attributes {
		entries[entry.AttributeName] = entry
	}
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	return entries, nil
}

// findRegistry also accepts another version of the named registry, which is what Dell and Supermicro list. sushy-tools
// lists it under an unrelated name, so as a last resort the documents themselves are read.
func (op *operation) findRegistry(ctx context.Context, name string) registryDocument {
	root, err := op.service.serviceRoot(ctx)
	if err != nil {
		return registryDocument{}
	}
	name = cmp.Or(name, "BiosAttributeRegistry") // BlueField lists a registry that its BIOS does not name.
	family := func(name string) string {
		before, _, _ := strings.Cut(strings.ToLower(name), ".")
		return before
	}
	members, _ := op.optionalMembers(ctx, root.Registries)
	likely := slices.DeleteFunc(slices.Clone(members), func(l link) bool { return family(l.id()) != family(name) })
	if len(likely) > 0 {
		members = likely
	}
	var near registryLocation
	var others []registryLocation
	for _, member := range members[:min(len(members), maxRegistries)] {
		var file registryFile
		if _, err := op.optional(ctx, member, &file); err != nil {
			break
		}
		if file.ID == name || file.Registry == name {
			return op.readRegistry(ctx, file.location())
		}
		if family(file.ID) == family(name) || family(file.Registry) == family(name) {
			near = cmp.Or(near, file.location())
		} else if mayBeBIOSRegistry.MatchString(file.ID + file.Registry + string(file.location().link())) {
			others = append(others, file.location())
		}
	}
	if near.link() != "" {
		return op.readRegistry(ctx, near)
	}
	for _, from := range others {
		if document := op.readRegistry(ctx, from); family(document.ID) == family(name) {
			return document
		}
	}
	return registryDocument{}
}

func (l registryLocation) link() link { return cmp.Or(l.URI, l.ArchiveURI) }

// location prefers English, and is empty if the BMC has no copy of its own.
func (f registryFile) location() registryLocation {
	var first registryLocation
	for _, location := range f.Location {
		if location.link() == "" {
			continue
		}
		if strings.HasPrefix(strings.ToLower(location.Language), "en") {
			return location
		}
		first = cmp.Or(first, location)
	}
	return first
}

// unzip is empty if the archive is damaged or lacks the file.
func unzip(archive []byte, name string) []byte {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil
	}
	file, err := files.Open(strings.TrimPrefix(name, "/"))
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxRegistrySize)) // A truncated file fails to decode later.
	return content
}

func (op *operation) readRegistry(ctx context.Context, from registryLocation) registryDocument {
	var document registryDocument
	if from.link() == "" {
		return document
	}
	got, err := op.service.send(ctx, request{method: http.MethodGet, link: string(from.link())}, op.secrets)
	if err != nil {
		return document
	}
	if from.URI == "" {
		got.body = unzip(got.body, from.ArchiveFile)
	}
	// HPE has it only in compressed form.
	if packed, err := gzip.NewReader(bytes.NewReader(got.body)); err == nil {
		got.body, _ = io.ReadAll(io.LimitReader(packed, maxRegistrySize)) // A truncated file fails to decode later.
	}
	_ = decode(got, &document) // On an error, the document stays empty.
	return document
}

func (e *registryEntry) choices() []string {
	var choices []string
	for _, value := range e.Value {
		if text := cmp.Or(attributeText(value.ValueName), attributeText(value.ValueDisplayName)); text != nil {
			choices = append(choices, *text)
		}
	}
	return choices
}

func (e *registryEntry) setting(name string, value json.RawMessage) drivers.BIOSSetting {
	setting := drivers.BIOSSetting{
		Name: name, AllowableValues: e.choices(),
		LowerBound: e.LowerBound.pointer(), UpperBound: e.UpperBound.pointer(),
		MinLength: e.MinLength.pointer(), MaxLength: e.MaxLength.pointer(),
		ReadOnly: e.ReadOnly.pointer(), ResetRequired: e.ResetRequired.pointer(),
		Unique: e.IsSystemUniqueProperty.pointer(),
	}
	if e.Type != "" {
		setting.AttributeType = new(cleanName(e.Type))
	}
	if e.Type != drivers.BIOSPassword {
		setting.Value = attributeText(value)
	}
	return setting
}

// convert gives the named values their types, or says what is wrong with each.
func (r registry) convert(names []string, want drivers.BIOSValues, current attributes) (map[string]any, error) {
	values := map[string]any{}
	var problems []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		now, exists := current[name]
		if !exists {
			problems = append(problems,
				fmt.Sprintf("%.100q is no BIOS setting of this machine%s", name, spelling(name, current)))
			continue
		}
		entry := r[name]
		var err error
		if values[name], err = entry.convert(want[name], now); err != nil {
			problems = append(problems, fmt.Sprintf("%.100q %s", name, err))
		}
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("%w: %s", drivers.ErrInvalid, strings.Join(problems, "; "))
	}
	return values, nil
}

func spelling(name string, current attributes) string {
	for known := range current {
		if strings.EqualFold(known, strings.TrimSpace(name)) {
			return fmt.Sprintf(", but %q is", known)
		}
	}
	return ""
}

// convert gives text the JSON type of the attribute's current value, or the registry's type if that value is null. Its
// errors never repeat the text, which may be a password.
func (e *registryEntry) convert(text string, now json.RawMessage) (any, error) {
	// Immutable is left to the BMC to enforce: BlueField puts it on NicMode, which is not read-only.
	if e.ReadOnly.on {
		return nil, errors.New("is read-only")
	}
	current := attributeText(now)
	if current != nil {
		text = strings.TrimSpace(text)
		// If the current value is not among the choices, they are only display names, and cannot be checked against.
		if choices := e.choices(); slices.Contains(choices, *current) && !slices.Contains(choices, text) {
			i := slices.IndexFunc(choices, func(choice string) bool { return drivers.SameBIOSValue(choice, text) })
			if i < 0 {
				return nil, fmt.Errorf("must be one of %.300s", strings.Join(choices, ", "))
			}
			text = choices[i]
		}
	}
	switch {
	case string(now) == "true", string(now) == "false", current == nil && e.Type == drivers.BIOSBoolean:
		if on := drivers.SameBIOSValue(text, "true"); on || drivers.SameBIOSValue(text, "false") {
			return on, nil
		}
		return nil, errors.New("must be true or false")
	case current != nil && now[0] != '"', current == nil && e.Type == drivers.BIOSInteger:
		value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return nil, errors.New("must be a whole number")
		}
		return value, within(value, e.LowerBound, e.UpperBound, "be")
	}
	return text, within(int64(utf8.RuneCountInString(text)), e.MinLength, e.MaxLength, "have a length of")
}

func within(value int64, least, most number, verb string) error {
	switch {
	case least.known && value < least.value:
		return fmt.Errorf("must %s at least %d", verb, least.value)
	case most.known && value > most.value:
		return fmt.Errorf("must %s at most %d", verb, most.value)
	}
	return nil
}
