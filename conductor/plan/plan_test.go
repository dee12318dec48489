package plan

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

// service has all the images that an agent's boot needs.
var service = Settings{
	DeployKernel: ByArch{"": "kernel"}, DeployRamdisk: ByArch{"": "ramdisk"}, Bootloader: ByArch{"": "esp"},
}

var pxePort = []*model.Port{{PXEEnabled: true}}

// The steps that boot a machine from virtual media, before and after the one that prepares the boot.
const (
	agentBoot = "check_boot prepare_agent_boot power_off" + mediaBoot
	mediaBoot = " eject_media match_boot_mode insert_media set_boot_device start_machine"
	// instanceToAgent shuts a running instance down first.
	instanceToAgent = "check_boot prepare_agent_boot shut_down_instance power_off" + mediaBoot
)

// object parses the members of a JSON object, with ' for ".
func object(members string) (parsed model.Object) {
	if err := model.Decode([]byte("{"+strings.ReplaceAll(members, "'", `"`)+"}"), &parsed); err != nil {
		panic(fmt.Sprintf("%s: %v", members, err))
	}
	return parsed
}

// change is one way in which a node differs from newNode's.
type change func(*model.Node)

func using(kind, name string) change { return func(n *model.Node) { n.Interfaces[kind] = name } }

func driverInfo(members string) change {
	return func(n *model.Node) { maps.Copy(n.DriverInfo, object(members)) }
}

func instanceInfo(members string) change {
	return func(n *model.Node) { maps.Copy(n.InstanceInfo, object(members)) }
}

func properties(members string) change { return func(n *model.Node) { n.Properties = object(members) } }

func all(changes ...change) change {
	return func(n *model.Node) {
		for _, apply := range changes {
			if apply != nil {
				apply(n)
			}
		}
	}
}

var (
	fakeHardware change = func(n *model.Node) {
		for kind := range n.Interfaces {
			n.Interfaces[kind] = FakeInterface
		}
	}
	// simpleBMC has only power, the boot device and raw commands.
	simpleBMC = all(driverInfo(`'ipmi_address': '192.0.2.1'`), using("power", "ipmitool"),
		using("management", "ipmitool"), using("vendor", "ipmitool"), using("boot", "ipxe"), using("bios", "no-bios"),
		using("firmware", "no-firmware"), using("raid", "agent"), using("inspect", "agent"))
	dell       change = func(n *model.Node) { n.Learned.Vendor = "Dell Inc." }
	neverOff   change = func(n *model.Node) { n.DisablePowerOff = true }
	noPassword        = driverInfo(`'unironic_awaits': 'redfish_password'`)
	secureBoot        = instanceInfo(`'capabilities': {'secure_boot': 'true'}`)
	liveISO           = instanceInfo(`'boot_iso': 'http://images/live.iso'`)
)

// newNode is ready to deploy a disk image, and has a BMC that can do everything.
func newNode(changes ...change) *model.Node {
	node := &model.Node{
		Name: new("n"), Driver: "redfish", State: model.Manageable,
		Interfaces: map[string]string{
			"power": "redfish", "management": "redfish", "bios": "redfish", "firmware": "redfish", "raid": "redfish",
			"inspect": "redfish", "vendor": "redfish", "boot": "redfish-virtual-media", "deploy": "autodetect",
			"rescue": "agent",
		},
		DriverInfo:   object(`'redfish_address': 'https://192.0.2.1'`),
		InstanceInfo: object(`'image_source': 'http://images/disk', 'image_checksum': 'http://images/sums'`),
	}
	all(changes...)(node)
	return node
}

func requestedStep(name string, priority int, args string) model.RequestedStep {
	kind, step, _ := strings.Cut(name, ".")
	return model.RequestedStep{Interface: kind, Name: step, Priority: priority, Args: object(args)}
}

func namesOf(steps []model.Step) string {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return strings.Join(names, " ")
}

// assertError wants no error if says is empty.
func assertError(t *testing.T, err error, says, name string) {
	t.Helper()
	if says == "" {
		assert.NoError(t, err, name)
	} else {
		assert.ErrorContains(t, err, says, name)
	}
}
