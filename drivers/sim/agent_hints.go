package sim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const smallestRootGiB = 4

var hintOperator = regexp.MustCompile(`^(<or>|<in>|s?(?:==|!=|<=|>=|<|>)|=)?\s*(.*)$`)

func deviceNotFound(format string, arguments ...any) error {
	return failure("DeviceNotFound", "Error finding the disk or partition device to deploy the image onto", format,
		arguments...)
}

func rootHints(node object) object {
	if hints := field[object](node, "instance_info", "root_device"); len(hints) > 0 {
		return hints
	}
	return field[object](node, "properties", "root_device")
}

// usableDisks returns the indexes of the disks that skip_block_devices does not protect.
func usableDisks(disks []Disk, node object) ([]int, error) {
	var usable []int
	for i, disk := range disks {
		skipped := false
		for _, entry := range field[[]any](node, "properties", "skip_block_devices") {
			hints, _ := entry.(object)
			matches, err := disk.matches(hints)
			if err != nil {
				return nil, err
			}
			skipped = skipped || matches && len(hints) > 0
		}
		if !skipped {
			usable = append(usable, i)
		}
	}
	return usable, nil
}

// rootDisk returns the index of the first disk that fits the hints, or without hints the smallest that is large enough.
func rootDisk(disks []Disk, node object) (int, error) {
	usable, err := usableDisks(disks, node)
	if err != nil {
		return 0, err
	}
	hints := rootHints(node)
	if len(hints) == 0 {
		usable = slices.DeleteFunc(usable, func(i int) bool { return disks[i].SizeGiB < smallestRootGiB })
		if len(usable) == 0 {
			return 0, deviceNotFound("No suitable device was found for deployment: no hints were given, "+
				"and no disk has %d GiB", smallestRootGiB)
		}
		bySize := func(i, j int) int { return cmp.Compare(disks[i].SizeGiB, disks[j].SizeGiB) }
		return slices.MinFunc(usable, bySize), nil
	}
	for _, i := range usable {
		if matches, err := disks[i].matches(hints); err != nil {
			return 0, deviceNotFound("No devices could be found using the root device hints %v because they failed "+
				"to validate. Error: %v", hints, err)
		} else if matches {
			return i, nil
		}
	}
	return 0, deviceNotFound("No suitable device was found for deployment using these hints %v", hints)
}

func (d Disk) matches(hints object) (bool, error) {
	texts := map[string]string{
		"name": d.Name, "model": d.Model, "vendor": d.Vendor, "serial": d.Serial, "hctl": d.HCTL, "by_path": d.ByPath,
		"tran": d.Transport, "wwn": d.WWN, "wwn_with_extension": d.WWN, "wwn_vendor_extension": "",
	}
	all := true
	for name, hint := range hints {
		operator, operands := splitHint(fmt.Sprint(hint))
		text, isText := texts[name]
		_, hintIsText := hint.(string)
		matches := false
		switch {
		case name == "rotational":
			matches = isTrue(operands[0]) == d.Rotational
		case name == "size":
			for _, operand := range operands {
				size, err := strconv.Atoi(operand)
				if err != nil || size <= 0 {
					return false, fmt.Errorf("the hint size is not a positive integer: %v", hint)
				}
				matches = matches || satisfies(operator, cmp.Compare(d.SizeGiB, size))
			}
		case !isText:
			return false, fmt.Errorf("the hint %q is invalid", name)
		case !hintIsText:
			return false, fmt.Errorf("the hint %q is not a string", name)
		default:
			text = strings.ToLower(text)
			matches = text != "" && slices.ContainsFunc(operands, func(operand string) bool {
				if operator == "<in>" {
					return strings.Contains(text, operand)
				}
				return satisfies(operator, strings.Compare(text, operand))
			})
		}
		all = all && matches
	}
	return all, nil
}

// splitHint returns a hint's operator and its operands in lower case. There is at least one.
func splitHint(hint string) (operator string, operands []string) {
	match := hintOperator.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(hint)), " "))
	for operand := range strings.SplitSeq(match[2], "<or>") {
		operands = append(operands, strings.TrimSpace(operand))
	}
	return strings.TrimPrefix(match[1], "s"), operands
}

func satisfies(operator string, comparison int) bool {
	switch operator {
	case "!=":
		return comparison != 0
	case "<":
		return comparison < 0
	case "<=":
		return comparison <= 0
	case ">":
		return comparison > 0
	case ">=", "=": // a lone "=" means "at least" in this grammar
		return comparison >= 0
	default:
		return comparison == 0
	}
}
