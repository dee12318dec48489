package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// commandsOutOfScope says, for each group of commands that the test leaves out, why it does.
var commandsOutOfScope = map[string]string{
	"help":          "it calls no server",
	"complete":      "it calls no server",
	"introspection": "it comes from ironic-inspector's client, if that is installed, and is for another service",
}

func TestEveryCommandOfTheCLI(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	c := startCLI(t, "baremetal", "OS_AUTH_TYPE=none", "OS_ENDPOINT="+s.url)
	h := createFromYAML(s, c)
	c.run("node create --driver fake-hardware --name spare", "enroll")
	spare := &host{site: s, uuid: c.value("node show spare", "uuid")}
	spare.power("power off") // volume records can be changed only while the node is off

	serviceCommands(c)
	resourceCommands(c)
	nodeCommands(c)
	c.run("node manage web-1 --wait 100")
	hardwareCommands(c, h)
	lifecycleCommands(c, h, spare)
	// One command runs through the real program, since the interpreter is only a stand-in for it.
	assert.Contains(t, s.baremetal("node", "delete", "web-1", "spare"), "Deleted node spare")
	assert.Empty(t, c.value("node list", "UUID"))
	c.refused("node delete spare", "404")

	require.Greater(t, len(c.commands), 90, "the client lists too few commands")
	for _, command := range c.commands {
		if first, _, _ := strings.Cut(command, " "); commandsOutOfScope[first] == "" {
			assert.True(t, c.ran[command], "%q is neither run nor named as out of scope", command)
		}
	}
	t.Logf("ran %d of %d commands", len(c.ran), len(c.commands))
}

func serviceCommands(c *cli) {
	c.run("driver list --long", "redfish-virtual-media")
	c.run("driver show ipmi", "ipmitool")
	c.run("driver property list redfish", "redfish_address")
	c.run("driver raid property list redfish", "raid_level")
	assert.Empty(c.t, c.run("driver passthru list redfish -f value"))
	c.refused("driver passthru call redfish anything", "No handler")
	c.run("conductor show "+c.value("conductor list --long", "Hostname"), "redfish")
}

// resourceCommands takes each kind of resource through its six commands.
func resourceCommands(c *cli) {
	node := c.value("node show spare", "uuid")
	const step = `"interface": "deploy", "step": "erase_devices_metadata", "args": {}`
	for kind, arguments := range map[string]string{
		"chassis":          "",
		"port":             "52:54:00:ff:00:01 --node " + node,
		"port group":       "--node " + node,
		"volume connector": "--type iqn --connector-id iqn.2020-01.example:spare --node " + node,
		"volume target":    "--type iscsi --boot-index 0 --volume-id root --node " + node,
		"allocation":       "--resource-class silver",
		"deploy template":  `CUSTOM_ERASE --steps '[{` + step + `, "priority": 50}]'`,
		"runbook":          `--name CUSTOM_ERASE --steps '[{` + step + `, "order": 1}]'`,
		"inspection rule":  `--actions '[{"op": "add-trait", "args": ["CUSTOM_SEEN"]}]'`,
	} {
		if !c.has(kind + " create") {
			continue
		}
		set, unset := " --extra colour=marigold", " --extra colour"
		if kind == "inspection rule" {
			set, unset = " --description marigold", " --description"
		}
		id := c.value(kind+" create "+arguments, "uuid")
		c.run(kind + " set " + id + set)
		c.run(kind+" show "+id, "marigold")
		c.run(kind+" list --long", id, "marigold")
		c.run(kind + " unset " + id + unset)
		assert.NotContains(c.t, c.run(kind+" show "+id), "marigold", kind)
		c.run(kind + " delete " + id)
		assert.NotContains(c.t, c.run(kind+" list"), id, kind)
	}
}

// nodeCommands need no machine.
func nodeCommands(c *cli) {
	changes := func(command, field, want string) {
		c.t.Helper()
		c.run(command)
		assert.Equal(c.t, want, c.value("node show spare", field), command)
	}
	changes("node set spare --owner me", "owner", "me")
	changes("node unset spare --owner", "owner", "None")
	changes("node maintenance set spare --reason dusty", "maintenance_reason", "dusty")
	changes("node maintenance unset spare", "maintenance", "False")
	changes("node add trait spare CUSTOM_A", "traits", "['CUSTOM_A']")
	changes("node remove trait spare CUSTOM_A", "traits", "[]")
	c.run("node console enable spare")
	assert.Equal(c.t, "True", c.value("node console show spare", "console_enabled"))
	changes("node console disable spare", "console_enabled", "False")
	c.refused("node console enable web-1", "does not support")

	c.run("port create 52:54:00:ff:00:02 --node " + c.value("node show spare", "uuid"))
	c.run("node vif attach spare vif-1")
	c.run("node vif list spare")
	c.run("node vif detach spare vif-1")
	c.run("node passthru call spare second_method --arg bar=x")
	c.run("node list --long", "spare", "web-1")
	if c.has("shard list") {
		c.run("node set spare --shard east --parent-node " + c.value("node show web-1", "uuid"))
		c.run("shard list", "east")
		c.run("node children list web-1", c.value("node show spare", "uuid"))
		c.run("node unset spare --parent-node")
	}
}

func hardwareCommands(c *cli, h *host) {
	after := func(command string) sim.Snapshot {
		c.t.Helper()
		c.run(command)
		require.Empty(c.t, h.settle("manageable").LastError, command)
		return h.Snapshot()
	}
	c.run("node validate web-1 -f value", "power True")
	c.run("node boot device set web-1 disk --persistent")
	c.run("node boot device show web-1 -f value", "disk\nTrue")
	c.run("node boot device show web-1 --supported", "cdrom")
	assert.True(c.t, after("node power on web-1").PoweredOn)
	assert.True(c.t, after("node reboot web-1").PoweredOn)
	assert.Equal(c.t, 1, after("node inject nmi web-1").NMIs)
	assert.False(c.t, after("node power off web-1").PoweredOn)
	assert.Equal(c.t, sim.Legacy, after("node boot mode set web-1 bios").BootMode)
	assert.Equal(c.t, sim.UEFI, after("node boot mode set web-1 uefi").BootMode)
	after("node secure boot on web-1")
	assert.Equal(c.t, "True", c.value("node show web-1", "secure_boot"))
	after("node secure boot off web-1")
	assert.Equal(c.t, "False", c.value("node show web-1", "secure_boot"))

	c.run("node bios setting list web-1 --long", "LogicalProc")
	c.run("node bios setting show web-1 LogicalProc", "Enabled")
	c.run("node passthru list web-1", "eject_vmedia")
	assert.Len(c.t,
		after("node passthru call web-1 create_subscription --arg Destination=https://127.0.0.1/events").Subscriptions,
		1)
	c.run("node passthru call web-1 get_all_subscriptions --http-method GET")
	after("node inspect web-1")
	if c.has("node firmware list") {
		c.run("node firmware list web-1", "bmc")
		c.run("node inventory save web-1", h.MAC())
	}
}

func lifecycleCommands(c *cli, h, spare *host) {
	reach := func(command, state string) {
		c.t.Helper()
		c.run(command)
		h.settle(state)
	}
	reach(`node clean web-1 --clean-steps '[{"interface": "deploy", "step": "erase_devices_metadata"}]'`, "manageable")
	const hold = `node clean web-1 --clean-steps '[{"interface": "deploy", "step": "hold"}]'`
	if c.has("node unhold") {
		c.run(hold)
		h.awaitState("clean hold")
		reach("node unhold web-1", "manageable")
	}
	c.run(hold)
	h.awaitState("clean hold")
	reach("node abort web-1", "clean failed")
	reach("node manage web-1", "manageable")
	reach("node provide web-1", "available")

	c.run("node add trait web-1 CUSTOM_WEB")
	c.run("node trait list web-1", "CUSTOM_WEB")
	c.run("allocation create --resource-class gold --trait CUSTOM_WEB --wait 100", h.uuid)
	c.run(setImage(h.site))
	reach("node deploy web-1", "active")
	c.run("node validate web-1 -f value", "deploy True")
	reach("node rebuild web-1", "active")
	assert.Equal(c.t, h.images.Disk.SHA256, h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
	reach("node rescue web-1 --rescue-password letmein", "rescue")
	reach("node unrescue web-1", "active")
	if c.has("node service") {
		reach(`node service web-1 --service-steps '[{"interface": "bios", "step": "factory_reset"}]'`, "active")
	}
	reach("node undeploy web-1", "available")
	assert.Empty(c.t, c.value("allocation list", "UUID"))
	c.run("node history list web-1 -f value", "python-ironicclient")
	event := c.value("node history list web-1 --long", "UUID")
	c.run("node history get web-1 "+event, event)

	for _, step := range [][2]string{{"manage", "manageable"}, {"adopt", "active"}, {"undeploy", "available"}} {
		c.run("node " + step[0] + " spare")
		spare.settle(step[1])
	}
}
