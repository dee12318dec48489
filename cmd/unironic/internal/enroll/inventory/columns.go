package inventory

import (
	"regexp"
	"slices"
	"strings"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/redact"
)

// column is what a heading, or a key of a record, stands for: a role, or else a place in the node.
type column struct {
	heading string
	role    nodefile.Role
	path    []string
}

var (
	// objectFields have members, which a heading such as extra.rack names.
	objectFields = []string{"driver_info", "extra", "instance_info", "network_data", "properties"}
	// properties may be headings by themselves.
	properties = []string{"capabilities", "cpu_arch", "cpus", "local_gb", "memory_mb", "root_device"}
	// protocolKey matches the keys of driver_info that may be headings by themselves.
	protocolKey = regexp.MustCompile(`^(?:ipmi|redfish)_\w+$`)
	dotted      = regexp.MustCompile(`^([^./]+)[./](.+)$`)
)

// nodeFields lists those that a row may give.
func nodeFields() []string {
	names := []string{"maintenance_reason", "traits"}
	for _, field := range v1.NodeForm.Fields {
		if field.Set&rest.OnCreate != 0 {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}

// byHeading has the paths of the fields and of the usual members, by their folded headings.
var byHeading = func() map[string][]string {
	paths := map[string][]string{
		"trait": {"traits"}, "hardwaretype": {"driver"}, "arch": {"properties", "cpu_arch"},
		"verifyca": {"driver_info", VerifyCAKey},
	}
	for _, name := range nodeFields() {
		paths[foldField(name)] = []string{name}
	}
	for _, name := range properties {
		paths[foldField(name)] = []string{"properties", name}
	}
	for _, protocol := range registry.Protocols() {
		for key := range protocol.Properties {
			if nodefile.RoleOf(key) == nodefile.Other {
				paths[foldField(key)] = []string{"driver_info", key}
			}
		}
	}
	return paths
}()

// foldField keeps the word driver_info, which nodefile.Fold takes for a mere prefix.
func foldField(heading string) string { return nodefile.Fold("x" + heading)[1:] }

// columnOf reads a heading in any case and spacing. Only the members of extra and the like keep their case.
func columnOf(heading string) (_ column, known bool) {
	c := column{heading: tidy(heading)}
	lower := strings.ToLower(c.heading)
	if parts := dotted.FindStringSubmatch(c.heading); parts != nil {
		if field := byHeading[foldField(parts[1])]; len(field) == 1 && slices.Contains(objectFields, field[0]) {
			c.path = slices.Concat(field, membersOf(field[0], parts[2]))
			return c, !slices.Contains(c.path, "")
		}
	}
	if c.role = nodefile.RoleOf(c.heading); c.role == nodefile.Name {
		return column{heading: c.heading, path: []string{"name"}}, true
	} else if c.role == nodefile.UUID {
		return column{heading: c.heading, path: []string{"uuid"}}, true
	}
	if protocolKey.MatchString(lower) && isDriverKey(lower) {
		return column{heading: c.heading, path: []string{"driver_info", lower}}, true
	}
	if c.role == nodefile.Other {
		c.path = byHeading[foldField(c.heading)]
	}
	return c, c.role != nodefile.Other || c.path != nil
}

// membersOf splits what follows a field's name. The keys that the service reads are all in lower case.
func membersOf(field, text string) []string {
	if field == "driver_info" || field == "properties" {
		text = strings.ToLower(text)
	}
	members := strings.Split(text, ".")
	for i := range members {
		members[i] = strings.TrimSpace(members[i])
	}
	return members
}

func isDriverKey(key string) bool {
	return slices.ContainsFunc(registry.Protocols(), func(protocol *registry.Protocol) bool {
		return protocol.Properties[key] != "" || slices.Contains(protocol.UnlistedKeys, key)
	})
}

// holdsPassword also covers the other secrets of driver_info, which must be kept as exactly.
func (c column) holdsPassword() bool {
	return c.role == nodefile.Password || len(c.path) > 1 && redact.NamesSecret(c.path[len(c.path)-1])
}

// isOneOfMany reports whether several columns may stand for the same thing.
func (c column) isOneOfMany() bool { return c.role == nodefile.MAC || c.name() == "traits" }

func (c column) name() string { return string(c.role) + strings.Join(c.path, ".") }

// String is how a fault names the column.
func (c column) String() string { return `"` + model.Brief(c.heading) + `"` }

func validColumns() string {
	fields := slices.DeleteFunc(nodeFields(), func(name string) bool { return name == "name" })
	return "The columns are name, bmc_address, bmc_port, system_id, username, password and mac; " +
		strings.Join(slices.Concat(fields, properties), ", ") + "; and members such as extra.rack, properties.vendor " +
		"or driver_info.ipmi_cipher_suite"
}
