package inventory

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
	"unironic/drivers/probe"
	"unironic/drivers/registry"
)

const (
	// VerifyCAKey is the key of driver_info that says how a BMC's certificate is checked.
	VerifyCAKey = "redfish_verify_ca"

	ipmiPort = 623
)

var (
	// keyPrefixes begin the keys of driver_info that may say where a BMC is. Those after ours are of vendors' own
	// protocols, whose BMCs also speak one of ours.
	keyPrefixes = []string{probe.Redfish, probe.IPMI, "drac", "ilo", "irmc", "xclarity"}

	// formerDrivers are those of Ironic's past, and of its vendors. Where there is no driver, the BMC's answer picks one.
	formerDrivers = []struct {
		form   *regexp.Regexp
		driver string
	}{
		{regexp.MustCompile(`_ipmitool(?:_socat)?$|^ipmitool$|^intel-ipmi$`), "ipmi"},
		{regexp.MustCompile(`^fake_(?:pxe|agent)$`), "manual-management"},
		{regexp.MustCompile(`^fake$`), "fake-hardware"},
		{regexp.MustCompile(`(?:^|_)(?:drac|ilo5?|irmc|xclarity)$`), ""},
	}
)

func (r *Row) hasAddress() bool {
	return r.given[nodefile.Address] != "" || slices.ContainsFunc(keyPrefixes, r.hasAddressOf)
}

func (r *Row) hasAddressOf(prefix string) bool { return r.driverInfo()[prefix+"_address"] != nil }

// settle completes a row whose values have all been taken.
func (r *Row) settle(file nodefile.File) {
	r.joinCapabilities()
	driver := r.settleDriver()
	hardware, isBuilt := registry.HardwareTypeNamed(driver)
	var protocol *registry.Protocol
	if isBuilt {
		protocol = registry.ProtocolOf(hardware.Interfaces["power"][0])
	}
	switch {
	case driver != "" && protocol == nil: // It has no BMC, or the server will refuse it.
		if r.Name() == "" && r.Fields["uuid"] == nil && len(r.Ports) == 0 {
			r.Refuse("it needs a name, a UUID or a MAC address, by which to find the node again")
		}
	case !r.hasAddress():
		r.Refuse("it has no BMC address; for a machine without a BMC, give the driver manual-management")
	case protocol != nil:
		r.settleBMC(protocol.Name, file)
	default:
		r.settleBMC("", file)
	}
}

// settleDriver returns "" if the BMC's answer is to pick it.
func (r *Row) settleDriver() string {
	driver := model.Text(r.Fields, "driver")
	for _, former := range formerDrivers {
		if former.form.MatchString(driver) {
			driver = former.driver
			break
		}
	}
	for _, kind := range registry.InterfaceKinds() {
		if registry.IsDell(model.Text(r.Fields, kind+"_interface")) {
			driver = cmp.Or(driver, "idrac")
		}
	}
	if r.Fields["driver"] = driver; driver == "" {
		delete(r.Fields, "driver")
	}
	return driver
}

// settleBMC makes a target of the address and the login, wherever the row has them. The protocol is the driver's, or "".
func (r *Row) settleBMC(protocol string, file nodefile.File) {
	// Keys with an address of their own describe a second way to the BMC, and stay as they are.
	source := protocol
	if r.given[nodefile.Address] == "" && !r.hasAddressOf(protocol) {
		source = keyPrefixes[slices.IndexFunc(keyPrefixes, r.hasAddressOf)]
	}
	own := slices.DeleteFunc(slices.Clone(keyPrefixes), func(prefix string) bool {
		return prefix != source && r.hasAddressOf(prefix)
	})
	if protocol == "" && r.given[nodefile.Address] != "" && len(own) < len(keyPrefixes) {
		r.Refuse("the BMC address is given twice: keep one, or give the driver")
		return
	}
	target, err := probe.ParseAddress(r.pull(nodefile.Address, "address", source))
	if err != nil {
		r.Refuse("%s", InTermsOfColumns(err.Error()))
		return
	}
	if protocol != "" && target.Protocol != "" && target.Protocol != protocol {
		r.Refuse("the driver speaks %s, but the BMC address is one for %s", protocol, target.Protocol)
		return
	}
	if target.Protocol = cmp.Or(protocol, target.Protocol); source == probe.IPMI || source == probe.Redfish {
		target.Protocol = cmp.Or(target.Protocol, source)
	}
	target.Username = cmp.Or(r.pull(nodefile.Username, "username", own...), target.Username)
	target.Password = cmp.Or(r.pull(nodefile.Password, "password", own...), target.Password)
	if err := file.CheckPassword(target.Password); err != nil {
		r.Refuse("it %v", err)
	}
	r.settlePort(&target, source)
	if system := r.pull(nodefile.System, "system_id", probe.Redfish); system != "" && target.Protocol != probe.IPMI {
		target.Protocol, target.System = probe.Redfish, system
	}
	for key, value := range r.driverInfo() {
		if text, isText := nodefile.Text(value); isText && registry.SaysHowBMCIsReached(key) {
			target.Settings[key] = text
		}
	}
	r.BMC = &target
	if _, err := r.machineIdentity(); err != nil {
		r.Refuse("%v", err)
	}
}

func (r *Row) settlePort(target *probe.Target, source string) {
	text := r.pull(nodefile.Port, "port", source, target.Protocol)
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case text == "":
	case err != nil || port == 0:
		r.Refuse("the BMC port must be a number from 1 to 65535")
	case port == ipmiPort && target.Protocol == probe.Redfish: // It is left over from when the file was for IPMI.
	case target.Port != 0 && target.Port != int(port):
		r.Refuse("the BMC address has another port than the BMC port")
	default:
		if target.Port = int(port); port == ipmiPort {
			target.Protocol = probe.IPMI
		}
	}
}

// pull returns the value of a role, and removes it from the keys of driver_info that have the prefixes.
func (r *Row) pull(role nodefile.Role, suffix string, prefixes ...string) string {
	found := r.given[role]
	for _, prefix := range prefixes {
		key := prefix + "_" + suffix
		text, isText := nodefile.Text(r.driverInfo()[key])
		if !isText {
			r.Refuse("%s must be one plain value", key)
		} else if text != "" && found != "" && text != found {
			r.Refuse("the %s is given twice, differently", role)
		}
		found = cmp.Or(found, text)
		delete(r.driverInfo(), key)
	}
	return found
}

// machineIdentity also checks driver_info as the driver will.
func (r *Row) machineIdentity() (string, error) {
	name := r.Protocols()[0]
	for _, protocol := range registry.Protocols() {
		if protocol.Name == name {
			info := r.Node(name)["driver_info"].(model.Object)
			delete(info, VerifyCAKey) // It may name a file that only the conductors have.
			return protocol.MachineIdentity(info)
		}
	}
	return "", nil
}

// Fit completes the row with what a check has found: the target as it answered, and the node that fits it, which may be
// nil. What the row gives stays.
func (r *Row) Fit(answered probe.Target, fitting *probe.Node) {
	// A BMC may lead from the system that was named to another path for it.
	if strings.HasPrefix(r.BMC.System, "/") {
		answered.System = r.BMC.System
	}
	r.BMC = &answered
	if fitting == nil {
		return
	}
	driver := cmp.Or(model.Text(r.Fields, "driver"), fitting.Driver)
	hardware, _ := registry.HardwareTypeNamed(driver)
	r.Fields["driver"] = driver
	for kind, name := range map[string]string{"boot": fitting.BootInterface, "deploy": fitting.DeployInterface} {
		if choices := hardware.Interfaces[kind]; name != "" && r.Fields[kind+"_interface"] == nil {
			if !slices.Contains(choices, name) {
				name = registry.SubstituteInterface(kind, name, choices)
			}
			r.Fields[kind+"_interface"] = name
		}
	}
}

var asColumns = strings.NewReplacer(
	"--username, --password and --driver-info ", "the user name, the password and ",
	"with --username and --password", "in columns of its own",
	"--username and --password", "the user name and the password",
	"--username", "the user name", "--password", "the password",
	"add --driver-info ", "give the row ", "--driver-info ", "",
)

// InTermsOfColumns rewords the advice of package probe, which is about the flags of the check command.
func InTermsOfColumns(advice string) string { return asColumns.Replace(advice) }
