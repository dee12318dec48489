package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
)

var (
	// tripleoKeys are those of instackenv.json that no spreadsheet has.
	tripleoKeys = map[string][]string{
		"pm_type": {"driver"}, "cpu": {"properties", "cpus"}, "memory": {"properties", "memory_mb"},
		"disk": {"properties", "local_gb"}, "profile": {"properties", "capabilities", "profile"},
		"platform":  {"extra", "tripleo_platform"},
		"kernel_id": {"driver_info", "deploy_kernel"}, "ramdisk_id": {"driver_info", "deploy_ramdisk"},
	}
	// vendorKey matches the keys of driver_info that instackenv.json has beside its own.
	vendorKey = regexp.MustCompile(`^(?:ipmi|redfish|drac|ilo|irmc|xclarity)_\w+$`)

	// bifrostProperties are its names for Ironic's.
	bifrostProperties = map[string]string{"ram": "memory_mb", "disk_size": "local_gb"}
	// bifrostGroups are the parts into which older inventories divide driver_info.
	bifrostGroups = []string{"power", "deploy", "management", "console"}
)

// readRecords reads a map as bifrost's inventory, and a list as TripleO's. Bifrost's may hold any variable of Ansible, so
// there an unknown key is no fault.
func readRecords(file nodefile.File) (inventory Inventory, _ error) {
	records, err := file.Records()
	if err != nil {
		return inventory, err
	}
	ignored := map[string]bool{}
	for _, record := range records {
		row := newRow(fmt.Sprint("line ", record.Line))
		inventory.Rows = append(inventory.Rows, row)
		fields, isMap := record.Value.(model.Object)
		if !isMap {
			row.Refuse("it must be a map of a node's fields")
			continue
		}
		for _, key := range row.readFields(fields, record.Keyed) {
			if record.Keyed {
				ignored[model.Brief(key)] = true
			} else {
				row.Refuse("the key %q is unknown. %s", model.Brief(key), validColumns())
			}
		}
		if record.Keyed && row.Name() == "" {
			row.Fields["name"] = tidy(record.Key)
		}
	}
	if len(ignored) > 0 {
		inventory.Notes = append(inventory.Notes,
			"These keys are no fields of a node, and are ignored: "+strings.Join(slices.Sorted(maps.Keys(ignored)), ", ")+".")
	}
	return inventory, nil
}

func (r *Row) readFields(fields model.Object, ofBifrost bool) (unknown []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		c, known := columnOf(key)
		switch {
		case key == "_comment":
		case tripleoKeys[key] != nil:
			r.take(column{heading: key, path: tripleoKeys[key]}, value)
		case vendorKey.MatchString(key):
			r.take(column{heading: key, path: []string{"driver_info", key}}, value)
		case !known, ofBifrost && key == "network_interface": // For bifrost, that is the name of a NIC.
			unknown = append(unknown, key)
		default:
			r.take(c, inIronicsForm(key, value))
		}
	}
	return unknown
}

// inIronicsForm undoes what bifrost does differently inside a field.
func inIronicsForm(field string, value any) any {
	given, isMap := value.(model.Object)
	if !isMap {
		return value
	}
	members := model.Object{}
	for key, member := range given {
		group, isGroup := member.(model.Object)
		switch name := bifrostProperties[key]; {
		case field == "driver_info" && isGroup && slices.Contains(bifrostGroups, key):
			maps.Copy(members, group)
		case field == "properties" && name != "" && given[name] == nil:
			members[name] = member
		default:
			members[key] = member
		}
	}
	return members
}
