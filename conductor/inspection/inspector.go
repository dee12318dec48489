package inspection

import (
	"fmt"
	"strconv"

	"unironic/db/model"
)

// InspectorData returns a stored report as ironic-inspector served it.
func InspectorData(report Report) model.Object {
	report = report.clone()
	inventory, data := report.Inventory, report.PluginData
	all, valid := model.Object{}, model.Object{}
	for _, n := range report.nics() {
		entry := model.Object{
			"mac": n.mac, "pxe": n.pxe, "ip": orNull(n.ip()), "client_id": orNull(model.Text(n.details, "client_id")),
		}
		if neighbour := object(object(data["parsed_lldp"])[n.name]); neighbour != nil {
			entry["lldp_processed"] = neighbour
		}
		all[n.name] = entry
		if object(data["valid_interfaces"])[n.name] != nil {
			valid[n.name] = entry
		}
	}

	cpu := object(inventory["cpu"])
	data["extra"] = report.extraHardware()
	data["inventory"], data["all_interfaces"], data["interfaces"] = inventory, all, valid
	data["cpus"], data["cpu_arch"] = number(integer(cpu, "count")), model.Text(cpu, "architecture")
	data["memory_mb"] = number(integer(object(inventory["memory"]), "physical_mb"))
	data["local_gb"] = number(report.localGB())
	data["boot_interface"], data["error"] = orNull(report.bootMAC()), orNull(report.Failure())
	data["ipmi_address"] = nil
	if addresses := report.BMCAddresses(); len(addresses) > 0 {
		data["ipmi_address"] = addresses[0]
	}
	for _, key := range []string{"valid_interfaces", "parsed_lldp", "data"} {
		delete(data, key)
	}
	return data
}

// extraHardware nests the rows of the extra-hardware collector. Old operators read the BIOS version
// and link speeds only from there, so the inventory fills in for a ramdisk without that collector.
func (r Report) extraHardware() model.Object {
	extra := model.CloneObject(object(r.PluginData["extra"]))
	fill := func(value any, path ...string) {
		// What is already there, even in another shape, stays.
		if parent, err := parentOf(extra, path); err == nil && parent[path[2]] == nil {
			parent[path[2]] = value
		}
	}
	for _, item := range list(r.PluginData["data"]) {
		if row := list(item); len(row) == 4 {
			value := row[3]
			if n, err := strconv.ParseInt(pythonText(value), 10, 64); err == nil && row[0] != "firmware" {
				value = number(n)
			}
			fill(value, pythonText(row[0]), pythonText(row[1]), pythonText(row[2]))
		}
	}
	firmware := object(object(r.Inventory["system_vendor"])["firmware"])
	for from, to := range map[string]string{"vendor": "vendor", "version": "version", "build_date": "date"} {
		if text := model.Text(firmware, from); text != "" {
			fill(text, "firmware", "bios", to)
		}
	}
	for _, n := range r.nics() {
		if speed := integer(n.details, "speed_mbps"); speed >= 1000 {
			fill(fmt.Sprintf("%gGbps", float64(speed)/1000), "network", n.name, "speed")
		}
	}
	return extra
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
