// Package inventory turns a spreadsheet, a bifrost inventory or an instackenv.json into the nodes that it describes. It
// does no I/O, and finds every fault that needs neither the server nor a BMC.
//
// A fault names a column and never quotes a cell: a row that has slipped by one column has its password anywhere.
package inventory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
	"unironic/drivers/probe"
)

// Inventory is a file's nodes, in its order.
type Inventory struct {
	Rows []*Row
	// Notes say what has been assumed or left out.
	Notes []string
}

// Row is one node of a file.
type Row struct {
	// Place is where it is, such as "row 3".
	Place string
	// Fields are the node's, as the API takes them, without what BMC holds.
	Fields model.Object
	Ports  []model.Object
	// BMC is nil for a driver that has none. Its protocol is empty until the BMC has answered, if the row does not say.
	BMC *probe.Target
	// Parent is the row of parent_node, if that is in the file.
	Parent *Row
	Faults []string

	// given holds the values of the BMC's own columns, until they have been made into BMC.
	given map[nodefile.Role]string
	// calledIPMI means that a heading such as "IPMI IP" is all that hints at a protocol.
	calledIPMI bool
}

// Read returns an error only for a file that cannot be read as a whole. What is wrong with a row is in its Faults.
func Read(file nodefile.File) (inventory Inventory, err error) {
	if file.IsYAML {
		inventory, err = readRecords(file)
	} else {
		inventory, err = readSheet(file)
	}
	if err != nil {
		return Inventory{}, err
	}
	if len(inventory.Rows) == 0 {
		return Inventory{}, errors.New("it lists no node")
	}
	if file.CodePageGuessed {
		inventory.Notes = append(inventory.Notes, "The file is not UTF-8, and is read as Windows-1252.")
	}
	for _, row := range inventory.Rows {
		if len(row.Faults) == 0 || row.hasAddress() {
			row.settle(file)
		}
	}
	FindDuplicates(inventory.Rows)
	return inventory, nil
}

func newRow(place string) *Row {
	return &Row{Place: place, Fields: model.Object{}, given: map[nodefile.Role]string{}}
}

// Name is the node's, or "".
func (r *Row) Name() string { return model.Text(r.Fields, "name") }

// Refuse adds a fault, once.
func (r *Row) Refuse(format string, args ...any) {
	if fault := fmt.Sprintf(format, args...); !slices.Contains(r.Faults, fault) {
		r.Faults = append(r.Faults, fault)
	}
}

// Password is the BMC's, or "".
func (r *Row) Password() string {
	if r.BMC == nil {
		return ""
	}
	return r.BMC.Password
}

// Protocols lists those that the node may have, the likeliest first. It has only "" for a node without a BMC.
func (r *Row) Protocols() []string {
	switch {
	case r.BMC == nil:
		return []string{""}
	case r.BMC.Protocol != "":
		return []string{r.BMC.Protocol}
	case r.calledIPMI:
		return []string{probe.IPMI, probe.Redfish}
	default:
		return []string{probe.Redfish, probe.IPMI}
	}
}

// Node returns the node's fields if its BMC speaks one of the row's Protocols. What the row gives wins.
func (r *Row) Node(protocol string) model.Object {
	node := maps.Clone(r.Fields)
	if r.BMC == nil {
		return node
	}
	target := *r.BMC
	target.Protocol = protocol
	info := target.DriverInfo()
	maps.Copy(info, r.driverInfo())
	if node["driver_info"] = info; node["driver"] == nil {
		node["driver"] = protocol
	}
	return node
}

func (r *Row) driverInfo() model.Object {
	info, _ := r.Fields["driver_info"].(model.Object)
	return info
}

// set puts a value at a path such as extra.rack. A map is merged with what other columns have put there.
func (r *Row) set(path []string, value any) {
	if members, isMap := value.(model.Object); isMap {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			r.set(append(slices.Clip(path), key), members[key])
		}
		return
	}
	into, last := r.Fields, path[len(path)-1]
	for i, key := range path[:len(path)-1] {
		if into[key] == nil {
			into[key] = model.Object{}
		}
		inner, isMap := into[key].(model.Object)
		if !isMap {
			r.Refuse("%s is given both as a value and by its parts", strings.Join(path[:i+1], "."))
			return
		}
		into = inner
	}
	if former := into[last]; former != nil && fmt.Sprint(former) != fmt.Sprint(value) {
		r.Refuse("%s is given twice, differently", strings.Join(path, "."))
		return
	}
	into[last] = value
}
