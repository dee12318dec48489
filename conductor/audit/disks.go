package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
	"unironic/internal/redact"
)

const (
	maxDisks    = 1024
	longestText = 200
	skipListKey = "skip_block_devices"
)

// Hardware reads a machine's serial number and disks from an inventory. A disk has a Scope only if the agent will
// leave it alone, or may.
func Hardware(node *model.Node, inventory model.Object) (serial string, disks []model.ErasedDisk) {
	listed := objectsIn(inventory["disks"])
	listed = listed[:min(len(listed), maxDisks)]
	hints := objectsIn(node.Properties[skipListKey])
	hasArray := slices.ContainsFunc(listed, isSoftwareRAID)
	for _, device := range listed {
		disk := model.ErasedDisk{
			Name: textOf(device, "name"), Serial: textOf(device, "serial"), Model: textOf(device, "model"),
			WWN: textOf(device, "wwn"),
		}
		disk.Bytes, _ = strconv.ParseInt(model.Text(device, "size"), 10, 64) // 0 is unknown.
		switch match := skipListMatch(hints, device); {
		case match == yes:
			disk.Scope, disk.Skipped = model.ScopeNone, skipListKey+" names it"
		case hasArray && !isSoftwareRAID(device):
			disk.Scope, disk.Skipped = model.ScopeUnknown, mayBeInArray
		case match == maybe:
			disk.Scope, disk.Skipped = model.ScopeUnknown, mayBeOnSkipList
		}
		disks = append(disks, disk)
	}
	vendor, _ := inventory["system_vendor"].(model.Object)
	return textOf(vendor, "serial_number"), disks
}

const (
	mayBeOnSkipList = skipListKey + " may name it"
	mayBeInArray    = "it may belong to a software RAID, of which only the array is erased"
)

func objectsIn(value any) (objects []model.Object) {
	list, _ := value.([]any)
	for _, item := range list {
		if object, is := item.(model.Object); is {
			objects = append(objects, object)
		}
	}
	return objects
}

func textOf(object model.Object, key string) string {
	return redact.Line(model.Text(object, key), longestText)
}

func isSoftwareRAID(device model.Object) bool { return isArray(model.Text(device, "name")) }

func isArray(device string) bool { return strings.HasPrefix(device, "/dev/md") }

type match int

const (
	no match = iota
	maybe
	yes
)

// skipListMatch follows the agent: a device is skipped if it meets every part of one hint.
func skipListMatch(hints []model.Object, device model.Object) match {
	best := no
	for _, hint := range hints {
		all := yes
		for key, wanted := range hint {
			all = min(all, hintMatch(key, wanted, device))
		}
		best = max(best, all)
	}
	return best
}

// operator begins a hint that only the agent evaluates.
var operator = regexp.MustCompile(`^(s?[<>]|s?!=|=)`)

func hintMatch(key string, wanted any, device model.Object) match {
	want, have := strings.ToLower(strings.TrimSpace(fmt.Sprint(wanted))), strings.ToLower(model.Text(device, key))
	want = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(want, "s=="), "=="))
	var equal bool
	switch {
	case key == "volume_name" && !isSoftwareRAID(device):
	case key == "volume_name" || operator.MatchString(want):
		return maybe
	case key == "rotational":
		spins, _ := boolean.Parse(wanted)
		equal = device[key] == spins
	case key == "size":
		gibibytes, _ := strconv.ParseInt(want, 10, 64)
		equal = have == strconv.FormatInt(gibibytes<<30, 10)
	default:
		equal = have != "" && have == want
	}
	if equal {
		return yes
	}
	return no
}
