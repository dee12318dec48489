package probe

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"unironic/drivers"
	"unironic/drivers/driverinfo"
	"unironic/internal/redact"
)

// PasswordVariable stands for the password in a Node's command.
const PasswordVariable = "UNIRONIC_PASSWORD"

// Node is the node that fits the machine.
type Node struct {
	Driver        string `json:"driver"`
	BootInterface string `json:"boot_interface"`
	// DeployInterface is empty where the default fits.
	DeployInterface string `json:"deploy_interface,omitempty"`
	// DriverInfo lacks the secrets. Variables maps their keys to the shell variables that Command reads.
	DriverInfo map[string]string `json:"driver_info"`
	Variables  map[string]string `json:"variables,omitempty"`
	// Command creates the node, in a POSIX shell. Options are its parts after the verb.
	Command string   `json:"command"`
	Options []string `json:"-"`
}

// Metal3 is a BareMetalHost's spec.bmc.
type Metal3 struct {
	// Address is empty if metal3 cannot reach the machine, and then Obstacle says why.
	Address                        string `json:"address,omitempty"`
	DisableCertificateVerification bool   `json:"disableCertificateVerification,omitempty"`
	Obstacle                       string `json:"obstacle,omitempty"`
}

// names has each way's boot interface and metal3 scheme, for most BMCs and for Dell's.
var names = map[Way]struct{ boot, scheme, dellBoot, dellScheme string }{
	ByVirtualMedia: {"redfish-virtual-media", "redfish-virtualmedia", "idrac-redfish-virtual-media", "idrac-virtualmedia"},
	ByNetwork:      {"ipxe", "redfish", "ipxe", "idrac-redfish"},
	ByHTTP:         {"redfish-https", "redfish-uefihttp", "redfish-https", "redfish-uefihttp"},
}

var (
	shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	// metal3Host matches the names that baremetal-operator's parser takes.
	metal3Host = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)
)

// conclude returns the report with what follows from its findings.
func (b *BMC) conclude() Report {
	report := b.report
	report.Address, report.Protocol = b.Target.Address(), b.Target.Protocol
	if report.Protocol == "" {
		report.Address = driverinfo.JoinHost(b.Target.Host, b.Target.Port)
	}
	if report.Features == nil {
		return report
	}
	report.Features = new(*report.Features) // An exercise changes ours.
	if report.Ways, report.Problem = ways(*report.Features, report.Machine.BootDevices); report.Problem != nil {
		return report
	}
	way := names[report.Ways[0]]
	node, scheme := &Node{Driver: b.Target.Protocol, BootInterface: way.boot}, way.scheme
	maker := strings.ToLower(report.Machine.BMCVendor + " " + report.Machine.Manufacturer)
	if b.Target.Protocol == Redfish && slices.Contains(strings.Fields(maker), "dell") {
		node.Driver, node.BootInterface, scheme = "idrac", way.dellBoot, way.dellScheme
	}
	if !slices.Contains(report.Machine.BootDevices, drivers.BootDisk) {
		node.DeployInterface = "ramdisk"
	}
	node.fill(b.Target.DriverInfo())
	report.Deployable, report.Node, report.Metal3 = true, node, b.Target.metal3(scheme)
	return report
}

// ways lists the ways to boot, or says why there is none.
func ways(features Features, devices []drivers.BootDevice) ([]Way, *Problem) {
	for _, needed := range []struct {
		name string
		Finding
	}{{"power", features.Power}, {"the boot override", features.BootOverride}} {
		switch needed.Verdict {
		case Unknown:
			return nil, &Problem{Unreachable, "every deploy needs " + needed.name + ", which could not be checked"}
		case No:
			return nil, &Problem{NoWay, "every deploy needs " + needed.name}
		}
	}
	var found []Way
	if features.VirtualMedia.Verdict.usable() {
		found = append(found, ByVirtualMedia)
	}
	if slices.Contains(devices, drivers.BootPXE) {
		found = append(found, ByNetwork)
	}
	// A doubtful HTTP boot is a last resort, since no exercise can settle it.
	if features.HTTPBoot.Verdict == Yes || features.HTTPBoot.Verdict.usable() && found == nil {
		found = append(found, ByHTTP)
	}
	if found == nil {
		return nil, &Problem{NoWay, "the machine can boot neither virtual media, nor from the network, nor by HTTP"}
	}
	return found, nil
}

func (n *Node) fill(driverInfo map[string]any) {
	n.DriverInfo, n.Variables = map[string]string{}, map[string]string{}
	n.Options = []string{"--driver " + n.Driver, "--boot-interface " + n.BootInterface}
	if n.DeployInterface != "" {
		n.Options = append(n.Options, "--deploy-interface "+n.DeployInterface)
	}
	var secretOptions []string
	for _, key := range slices.Sorted(maps.Keys(driverInfo)) {
		value := driverinfo.NewReader(driverInfo).Secret(key)
		if !redact.NamesSecret(key) {
			n.DriverInfo[key] = value
			n.Options = append(n.Options, "--driver-info "+key+"="+argument(value))
			continue
		}
		if n.Variables[key] = strings.ToUpper(key); strings.HasSuffix(key, "_password") {
			n.Variables[key] = PasswordVariable
		}
		secretOptions = append(secretOptions, "--driver-info "+key+"="+secretArgument(n.Variables[key], value))
	}
	n.Options = append(n.Options, secretOptions...)
	n.Command = "baremetal node create " + strings.Join(n.Options, " ")
}

// readAsJSON reports whether the baremetal client would decode a value, and so turn 1.50 into 1.5.
func readAsJSON(value string) bool {
	return json.Valid([]byte(value)) || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, strings.TrimSpace(value))
}

// argument spells a value so that it passes a terminal, a shell and the client unchanged.
func argument(value string) string {
	harmless := value == "true" || value == "false" || len(value) < 10 && strings.Trim(value, "0123456789") == ""
	odd := func(char rune) bool { return !unicode.IsPrint(char) || char == ' ' }
	if readAsJSON(value) && !harmless || strings.ContainsFunc(value, odd) {
		var encoded strings.Builder
		for _, char := range value {
			if !odd(char) && char != '"' && char != '\\' {
				encoded.WriteRune(char)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, char) {
				fmt.Fprintf(&encoded, `\u%04x`, unit)
			}
		}
		value = `"` + encoded.String() + `"`
	}
	if shellWord.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// secretArgument reads a value from a variable, and stops the command if that is not set.
func secretArgument(variable, value string) string {
	expansion := `"${` + variable + `:?}"`
	switch {
	case !readAsJSON(value):
		return expansion
	case !strings.Contains(value, `"`):
		return `\"` + expansion + `\"`
	}
	return `"$(python3 -c 'import json,sys; print(json.dumps(sys.argv[1]))' ` + expansion + `)"`
}

func (t Target) metal3(scheme string) *Metal3 {
	address, err := netip.ParseAddr(t.Host)
	switch {
	case err == nil && address.Zone() != "", err != nil && !metal3Host.MatchString(t.Host):
		return &Metal3{Obstacle: "its operator refuses a host name with _, and an IPv6 address with a zone"}
	case t.Prefix != "":
		return &Metal3{Obstacle: "its addresses cannot have a path before /redfish"}
	}
	// The service has a flag for each of these, where metal3 has no field.
	byFlag := []string{verifyCAKey, authTypeKey, "redfish_tls_minimum_version", "redfish_tls_ciphers",
		"ipmi_cipher_suite"}
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		neededToDeploy := key != "ipmi_priv_level" && !strings.HasPrefix(key, "redfish_console")
		if neededToDeploy && !slices.Contains(byFlag, key) {
			return &Metal3{Obstacle: "a BareMetalHost has no place for " + key}
		}
	}
	host := driverinfo.JoinHost(t.Host, t.Port)
	if level := t.Settings["ipmi_priv_level"]; t.Protocol == IPMI && level != "" {
		return &Metal3{Address: "ipmi://" + host + "?privilegelevel=" + strings.ToUpper(level)}
	} else if t.Protocol == IPMI {
		return &Metal3{Address: "ipmi://" + host}
	}
	if t.Scheme == "http" {
		scheme += "+http"
	}
	unverified, _ := driverinfo.ParseVerifyCA(t.Settings[verifyCAKey])
	return &Metal3{Address: scheme + "://" + host + t.System, DisableCertificateVerification: unverified}
}
