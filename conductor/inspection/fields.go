package inspection

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"unironic/db/model"
	"unironic/internal/boolean"
)

const maxLabel = 255

// field is a field that rules may write. Setting nil clears it.
type field struct {
	get func() any
	set func(any) error
}

// fields lists all that rules may write, so a new field of the model is out of their reach.
type fields map[string]field

var interfaceKinds = []string{
	"bios", "boot", "console", "deploy", "firmware", "inspect", "management", "network", "power", "raid", "rescue",
	"storage", "vendor",
}

func nodeFields(n *model.Node) fields {
	all := fields{
		"name":            nameField(&n.Name),
		"description":     textField(&n.Description, 4096),
		"owner":           textField(&n.Owner, maxLabel),
		"lessee":          textField(&n.Lessee, maxLabel),
		"resource_class":  textField(&n.ResourceClass, 80),
		"shard":           textField(&n.Shard, maxLabel),
		"driver":          wordField(n.Driver, true, func(word string) { n.Driver = word }),
		"conductor_group": wordField(n.ConductorGroup, false, func(word string) { n.ConductorGroup = word }),
		"driver_info":     objectField(&n.DriverInfo),
		"instance_info":   objectField(&n.InstanceInfo),
		"properties":      objectField(&n.Properties),
		"extra":           objectField(&n.Extra),
		"network_data":    objectField(&n.NetworkData),
		"automated_clean": optionalBoolField(&n.AutomatedClean),
	}
	for _, kind := range interfaceKinds {
		all[kind+"_interface"] = wordField(n.Interfaces[kind], true, func(word string) {
			if n.Interfaces == nil {
				n.Interfaces = map[string]string{}
			}
			n.Interfaces[kind] = word
		})
	}
	return all
}

func portFields(p *model.Port) fields {
	all := fields{
		"name":                  nameField(&p.Name),
		"description":           textField(&p.Description, maxLabel),
		"vendor":                textField(&p.Vendor, 32),
		"category":              textField(&p.Category, 80),
		"physical_network":      textField(&p.PhysicalNetwork, 64),
		"pxe_enabled":           boolField(&p.PXEEnabled),
		"is_smartnic":           boolField(&p.IsSmartNIC),
		"local_link_connection": objectField(&p.LocalLinkConnection),
		"extra":                 objectField(&p.Extra),
	}
	// The ports of a group share its network.
	if p.PortgroupUUID != nil {
		delete(all, "physical_network")
	}
	return all
}

// nodeView is the node as rules read it.
func nodeView(n *model.Node) model.Object {
	view := model.Object{
		"uuid": n.UUID, "provision_state": string(n.State), "power_state": orNull(string(n.Power)),
		"maintenance": n.Maintenance, "protected": n.Protected, "retired": n.Retired,
		"disable_power_off": n.DisablePowerOff, "traits": listOf(n.Traits),
		"boot_mode": orNull(n.BootMode), "secure_boot": pointee(n.SecureBoot),
		"instance_uuid": pointee(n.InstanceUUID), "parent_node": pointee(n.ParentNode),
		"driver_internal_info": n.InternalInfo(),
	}
	for name, field := range nodeFields(n) {
		view[name] = field.get()
	}
	return view
}

func (f fields) writable(text string) (field, []string, error) {
	path, err := splitPath(text)
	if err != nil {
		return field{}, nil, err
	}
	target, ok := f[path[0]]
	if !ok {
		return field{}, nil, fmt.Errorf("rules cannot change the field %q", path[0])
	}
	return target, path, nil
}

func (f fields) apply(change edit, args model.Object) error {
	target, path, err := f.writable(model.Text(args, "path"))
	if err != nil {
		return err
	}
	root := model.Object{path[0]: target.get()}
	if err := change(root, path, args); err != nil {
		return err
	}
	if err := target.set(root[path[0]]); err != nil {
		return fmt.Errorf("%s %w", path[0], err)
	}
	return nil
}

func pointee[T any](pointer *T) any {
	if pointer == nil {
		return nil
	}
	return *pointer
}

func textField(at **string, limit int) field {
	return field{func() any { return pointee(*at) }, func(value any) error {
		text, ok := value.(string)
		switch {
		case value == nil:
			*at = nil
		case !ok || utf8.RuneCountInString(text) > limit:
			return fmt.Errorf("must be a string of %d characters at most", limit)
		default:
			*at = &text
		}
		return nil
	}}
}

var (
	logicalName = regexp.MustCompile(`^[\w~-][\w.~-]*$`)
	plainWord   = regexp.MustCompile(`^[\w.-]*$`)
)

func nameField(at **string) field {
	text := textField(at, maxLabel)
	return field{text.get, func(value any) error {
		if name, ok := value.(string); ok && (!logicalName.MatchString(name) || uuid.Validate(name) == nil) {
			return errors.New("must be letters, digits and . _ ~ -, and not a UUID")
		}
		return text.set(value)
	}}
}

func wordField(current string, required bool, set func(string)) field {
	return field{func() any { return current }, func(value any) error {
		word, ok := value.(string)
		if !ok && value != nil || required && word == "" || len(word) > maxLabel || !plainWord.MatchString(word) {
			return errors.New("must be a word of letters, digits and . _ -")
		}
		set(strings.ToLower(word))
		return nil
	}}
}

func objectField(at *model.Object) field {
	return field{func() any { return *at }, func(value any) error {
		members, ok := value.(model.Object)
		if !ok && value != nil {
			return errors.New("must be an object")
		}
		*at = model.CloneObject(members)
		return nil
	}}
}

var errNotBool = errors.New("must be true or false")

func boolField(at *bool) field {
	return field{func() any { return *at }, func(value any) error {
		truth, ok := boolean.Parse(value)
		if !ok && value != nil {
			return errNotBool
		}
		*at = truth
		return nil
	}}
}

func optionalBoolField(at **bool) field {
	return field{func() any { return pointee(*at) }, func(value any) error {
		switch truth, ok := boolean.Parse(value); {
		case value == nil:
			*at = nil
		case !ok:
			return errNotBool
		default:
			*at = &truth
		}
		return nil
	}}
}
