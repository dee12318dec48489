package inspection

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"unironic/db/model"
)

const gibibyte = 1 << 30

var architectureName = regexp.MustCompile(`^[\w-]{1,32}$`)

func (i *inspection) setArchitecture() {
	architecture := model.Text(object(i.Report.Inventory["cpu"]), "architecture")
	if !architectureName.MatchString(architecture) {
		i.warn("the inventory names no CPU architecture, so cpu_arch is unchanged")
		return
	}
	i.node.Properties["cpu_arch"] = architecture
}

func (i *inspection) setSizesAndBootMode() {
	inventory, properties := i.Report.Inventory, i.node.Properties
	if memory := integer(object(inventory["memory"]), "physical_mb"); memory > 0 {
		properties["memory_mb"] = number(memory)
	} else {
		i.warn("the BMC reports no memory size, so memory_mb is unchanged")
	}

	size := i.Report.localGB()
	if size == 0 {
		i.warn("the BMC reports no disk of 4 GiB or more")
	}
	// Many BMCs list no disks while the machine is off, which is no reason to forget a known size.
	if size > 0 || properties["local_gb"] == nil {
		properties["local_gb"] = number(size)
	}

	mode := strings.ToLower(model.Text(object(inventory["boot"]), "current_boot_mode"))
	chosen := slices.ContainsFunc(capabilities(i.node), func(pair string) bool {
		return capabilityName(pair) == "boot_mode"
	})
	if !chosen && (mode == "uefi" || mode == "bios") {
		replaceCapability(i.node, "boot_mode", "boot_mode:"+mode)
	}
}

// localGB is the size of the root disk, or else of the smallest disk that could hold a system,
// less 1 GiB for partitioning.
func (r Report) localGB() int64 {
	size := integer(object(r.PluginData["root_disk"]), "size")
	if size <= 0 {
		size = 0
		for _, disk := range list(r.Inventory["disks"]) {
			if bytes := integer(object(disk), "size"); bytes >= 4*gibibyte && (size == 0 || bytes < size) {
				size = bytes
			}
		}
	}
	return max(0, size/gibibyte-1)
}

// capabilities returns the node's name:value pairs.
func capabilities(node *model.Node) []string {
	var pairs []string
	members := object(node.Properties["capabilities"])
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pairs = append(pairs, name+":"+pythonText(members[name]))
	}
	for pair := range strings.SplitSeq(model.Text(node.Properties, "capabilities"), ",") {
		if pair = strings.TrimSpace(pair); pair != "" {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func capabilityName(pair string) string {
	name, _, _ := strings.Cut(pair, ":")
	return strings.TrimSpace(name)
}

// replaceCapability always writes a string: old baremetal-operators panic on anything else.
func replaceCapability(node *model.Node, name string, with ...string) {
	before := capabilities(node)
	if len(before)+len(with) > 0 {
		kept := slices.DeleteFunc(before, func(pair string) bool { return capabilityName(pair) == name })
		node.Properties["capabilities"] = strings.Join(append(kept, with...), ",")
	}
}
