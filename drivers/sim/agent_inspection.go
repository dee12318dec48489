package sim

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
)

const (
	inspectionAttempts = 5
	callbackParameter  = "ipa-inspection-callback-url"
	collectorParameter = "ipa-inspection-collectors"
)

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// inspect posts the inventory if the kernel line asks for it, and keeps the node's UUID for the lookup.
func (a *agent) inspect(parameters map[string]string) error {
	urls := commaList(parameters[callbackParameter])
	if len(urls) == 0 && parameters[collectorParameter] != "" {
		for _, root := range a.apiURLs {
			urls = append(urls, strings.TrimRight(root, "/")+"/v1/continue_inspection")
		}
	}
	if len(urls) == 0 {
		return nil
	}
	data, err := a.collect(parameters)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	m := a.machine
	var answer object
	for attempt := 1; ; attempt++ {
		m.during(a.ctx, func() { m.counts.InspectionPosts++ })
		answer, err = a.postInventory(urls, encoded)
		if _, transient := errors.AsType[transientError](err); !transient || attempt == inspectionAttempts ||
			!pause(a.ctx, m.rack.config.RetryPause) {
			break
		}
	}
	if err != nil {
		return err
	}
	// Count it even if the power is off by now, since an inspection ends with a power-off.
	m.during(m.rack.ctx, func() { m.counts.Inspections++ })
	if problem := field[string](data, "error"); problem != "" {
		return errors.New(problem)
	}
	a.nodeUUID = field[string](answer, "uuid")
	return nil
}

func (a *agent) postInventory(urls []string, encoded []byte) (answer object, err error) {
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	for _, url := range urls {
		var response *http.Response
		if response, err = a.web.send(a.ctx, http.MethodPost, url, header, bytes.NewReader(encoded)); err != nil {
			continue
		}
		status, wanted := response.StatusCode, http.StatusOK
		if status < http.StatusBadRequest {
			wanted = status
		}
		answer, err = readAnswer(response, wanted)
		if status == http.StatusConflict || status >= http.StatusInternalServerError {
			err = transientError{err}
		}
		break
	}
	return answer, err
}

// collect runs the collectors. Those that are not simulated add nothing.
func (a *agent) collect(parameters map[string]string) (object, error) {
	m := a.machine
	collectors := commaList(cmp.Or(parameters[collectorParameter], "default,logs"))
	data := object{"error": nil}
	if problem := m.currentFaults().InspectionError; problem != "" {
		data["error"] = "The following errors were encountered:\n* " + problem
	}
	if slices.Contains(collectors, "default") {
		disks := m.blockDevices()
		inventory := m.inventory(disks, parameters)
		data["inventory"], data["boot_interface"] = inventory, field[object](inventory, "boot")["pxe_interface"]
		data["configuration"] = object{"collectors": collectors, "managers": []object{
			{"name": "generic_hardware_manager", "version": m.currentAgentConfig().managerVersion()},
		}}
		if i, err := rootDisk(disks, nil); err == nil {
			data["root_disk"] = disks[i].inventory()
		}
	}
	if slices.Contains(collectors, "lldp") {
		raw := object{}
		for i, nic := range m.nics {
			raw[nic.Name] = m.lldp(i)
		}
		data["lldp_raw"] = raw
	}
	if slices.Contains(collectors, "logs") {
		logs, err := a.collectLogs(nil)
		if err != nil {
			return nil, err
		}
		data["logs"] = logs["system_logs"]
	}
	return data, nil
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (m *Machine) inventory(disks []Disk, parameters map[string]string) object {
	is := m.identity()
	state, mode := m.Snapshot(), "uefi"
	if state.BootMode == Legacy {
		mode = "bios"
	}
	interfaces, devices := []object{}, []object{}
	for i := range m.nics {
		interfaces = append(interfaces, m.interfaceInventory(i, isTrue(parameters["ipa-collect-lldp"])))
	}
	for _, disk := range disks {
		devices = append(devices, disk.inventory())
	}
	inventory := object{
		"hostname":   m.name,
		"interfaces": interfaces,
		"disks":      devices,
		"cpu": object{
			"model_name": cpuModel, "frequency": fmt.Sprintf("%d.0000", cpuMHz), "count": cpuThreads,
			"socket_count": cpuSockets, "architecture": "x86_64",
			"flags": []string{"aes", "avx2", "fpu", "pdpe1gb", "pse", "vmx"},
		},
		"memory": object{"total": int64(m.memoryGiB-4) * gibibyte, "physical_mb": m.memoryGiB << 10},
		"system_vendor": object{
			"manufacturer": is.manufacturer(), "product_name": is.model, "serial_number": m.Serial(),
			"firmware": object{
				"vendor": is.manufacturer(), "version": state.Firmware[BIOSFirmware], "build_date": "01/15/2024",
			},
		},
		"boot":          object{"current_boot_mode": mode, "pxe_interface": orNull(parameters["BOOTIF"])},
		"bmc_address":   nil,
		"bmc_v6address": nil,
	}
	if ip := net.ParseIP(m.reportedBMC); ip.To4() != nil {
		inventory["bmc_address"] = ip.String()
	} else if ip != nil {
		inventory["bmc_v6address"] = ip.String()
	}
	return inventory
}

func (m *Machine) interfaceInventory(i int, withLLDP bool) object {
	nic := m.nics[i]
	listed := object{
		"name": nic.Name, "mac_address": nic.MAC, "ipv4_address": orNull(nic.IPv4), "ipv6_address": nil,
		"has_carrier": !nic.Unplugged, "lldp": nil, "client_id": nil, "biosdevname": nil,
		"vendor": nil, "product": nil, "speed_mbps": nil, "pci_address": nil, "driver": "cdc_ether",
	}
	if !nic.USB {
		listed["vendor"], listed["product"], listed["driver"] = "0x8086", "0x159b", "ice"
		listed["speed_mbps"], listed["pci_address"] = nicMbps, fmt.Sprintf("0000:%02x:00.0", 0x18+i)
	}
	if withLLDP {
		listed["lldp"] = m.lldp(i)
	}
	return listed
}

// lldp returns what the switch tells a NIC, as pairs of a TLV's type and its value in hex.
func (m *Machine) lldp(i int) [][2]any {
	if m.nics[i].USB || m.nics[i].Unplugged {
		return [][2]any{}
	}
	tlv := func(kind int, value string) [2]any { return [2]any{kind, hex.EncodeToString([]byte(value))} }
	const ieee8021 = "\x00\x80\xc2"
	return [][2]any{
		tlv(1, "\x04\x52\x54\x00\xff\x00\x01"),                   // the chassis, by MAC
		tlv(2, fmt.Sprintf("\x05Ethernet%d/%d", m.ordinal, i+1)), // the port, by name
		tlv(3, "\x00\x78"), // 120 s to live
		tlv(5, "sim-switch"),
		tlv(127, ieee8021+"\x01\x00\x64"),                 // untagged VLAN 100
		tlv(127, ieee8021+"\x03\x00\x64\x0cprovisioning"), // its name
		tlv(127, ieee8021+"\x03\x00\xc8\x06tenant"),       // VLAN 200
		tlv(0, ""),
	}
}

func (d Disk) inventory() object {
	return object{
		"name": d.Name, "model": d.Model, "size": int64(d.SizeGiB) * gibibyte, "rotational": d.Rotational,
		"wwn": orNull(d.WWN), "wwn_with_extension": orNull(d.WWN), "wwn_vendor_extension": nil,
		"serial": orNull(d.Serial), "vendor": orNull(d.Vendor), "hctl": orNull(d.HCTL), "by_path": orNull(d.ByPath),
		"tran": orNull(d.Transport), "logical_sectors": 512, "physical_sectors": 512,
	}
}
