package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

const (
	raidConfig = `'raid_config': {'logical_disks': [{'size_gb': 'MAX', 'raid_level': '1'}]}`
	biosChange = `'settings': [{'name': 'Turbo', 'value': false}]`
)

func manual(operation model.Operation, requested ...model.RequestedStep) *model.Plan {
	return &model.Plan{Operation: operation, Manual: true, RequestedSteps: requested}
}

// requestedOf lists the requested steps that the steps are parts of, in order.
func requestedOf(steps []model.Step) string {
	var names []string
	for _, step := range steps {
		if step.Requested != nil {
			names = append(names, step.Requested.Name)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestTheStepsOfEachRequestedStep(t *testing.T) {
	const images = `{'component': 'bmc', 'url': 'http://f/1'}, {'component': 'nic:1', 'url': 'file:///2'}`
	for _, test := range []struct {
		name, args string
		node       change
		want       string
	}{
		{"bios.apply_configuration", biosChange, nil, "stage_bios read_bios_and_firmware"},
		{"bios.factory_reset", "", nil, "reset_bios read_bios_and_firmware"},
		{"bios.factory_reset", "", using("bios", "fake"), "set_fake_bios"},
		{"firmware.update", `'settings': [` + images + `]`, nil, "fetch_firmware update_firmware update_firmware"},
		{"management.update_firmware", `'firmware_images': [{'url': 'http://f', 'checksum': 'c'}]`, nil, "fetch_firmware update_firmware"},
		{"raid.create_configuration", raidConfig, nil, "prepare_raid create_volumes"},
		{"raid.apply_configuration", raidConfig + `, 'delete_existing': 'True'`, nil, "prepare_raid delete_volumes free_drives create_volumes"},
		{"raid.delete_configuration", "", nil, "prepare_raid delete_volumes free_drives"},
		{"raid.delete_configuration", "", simpleBMC, "run_agent_step"},
		{"management.set_bmc_clock", "", nil, "set_bmc_clock"},
		{"management.verify_bmc_clock", "", nil, "verify_bmc_clock"},
		{"management.clear_job_queue", "", dell, "clear_bmc_jobs"},
		{"management.reset_idrac", "", using("management", "idrac-redfish"), "restart_bmc wait_for_bmc"},
		{"management.known_good_state", "", dell, "restart_bmc wait_for_bmc clear_bmc_jobs"},
		{"management.clear_secure_boot_keys", "", nil, "reset_secure_boot_keys"},
		{"vendor.send_raw", `'raw_bytes': '0x06 0x01'`, simpleBMC, "send_raw"},
		{"deploy.hold", "", nil, "hold"},
		{"power.wait", `'seconds': 3`, nil, "pause"},
		{"power.power_off", "", nil, "power_off"},
		{"power.power_on", "", nil, "set_boot_device power_on wait_for_agent"},
		{"raid.reboot", "", nil, agentBoot + " wait_for_agent"},
	} {
		requested := requestedStep(test.name, 0, test.args)
		offered := []model.RequestedStep{requestedStep("raid.delete_configuration", 0, "")}
		steps, err := service.Expand(newNode(test.node), manual(model.OpClean, requested), offered)
		require.NoError(t, err, test.name)
		assert.Equal(t, strings.TrimSpace(test.want+" release_agent"), namesOf(steps), test.name)
		for _, step := range steps[:len(steps)-1] {
			assert.Equal(t, &requested, step.Requested, test.name)
		}
	}
}

func TestAServicingWithoutTheAgentShutsItsInstanceDownFirst(t *testing.T) {
	for name, want := range map[string]string{
		"power.power_off": "shut_down_instance power_off",
		"power.power_on":  "power_on",
		"power.reboot":    "shut_down_instance power_off start_machine",
	} {
		plan := manual(model.OpService, requestedStep(name, 0, ""))
		plan.DisableRamdisk = true
		steps, err := service.Expand(newNode(), plan, nil)
		require.NoError(t, err)
		assert.Equal(t, want+" restore_instance", namesOf(steps), name)
	}
}

func TestTheAgentSaysWhetherItsStepCanBeAborted(t *testing.T) {
	offered := model.RequestedStep{Interface: "deploy", Name: "flash", Abortable: true, RebootRequested: true}
	requested := requestedStep("deploy.flash", 0, `'slot': 'a'`)
	steps, err := service.Expand(newNode(), manual(model.OpClean, requested), []model.RequestedStep{offered})
	require.NoError(t, err)
	offered.Args = requested.Args
	assert.Equal(t, &offered, steps[0].Requested)
}

func TestAutomatedCleaningErasesWholeDisksOnlyIfAsked(t *testing.T) {
	offered := []model.RequestedStep{
		requestedStep("deploy.erase_devices", 10, ""), requestedStep("deploy.burnin_cpu", 0, ""),
		requestedStep("deploy.erase_devices_metadata", 99, ""),
	}
	for erase, want := range map[bool]string{false: "erase_devices_metadata",
		true: "erase_devices_metadata erase_devices"} {
		steps, err := Settings{EraseDisks: erase}.Expand(newNode(), &model.Plan{Operation: model.OpClean}, offered)
		require.NoError(t, err)
		assert.Equal(t, want, requestedOf(steps))
	}
}

func TestADeploysStepsAreMergedByPriority(t *testing.T) {
	const end = " tear_down_agent boot_instance"
	offered := []model.RequestedStep{
		requestedStep("deploy.write_image", 0, ""), requestedStep("deploy.inject_files", 0, ""),
		requestedStep("deploy.tune", 90, ""), requestedStep("deploy.too_early", 100, ""),
		requestedStep("deploy.too_late", 40, ""),
	}
	for name, test := range map[string]struct {
		requested  string
		priorities []int
		want       string
	}{
		"ours and the agent's": {"", nil, "tune write_image prepare_instance_boot" + end},
		"one switched on":      {"deploy.inject_files", []int{70}, "tune write_image inject_files prepare_instance_boot" + end},
		"one switched off":     {"deploy.tune", []int{0}, "write_image prepare_instance_boot" + end},
		"one moved":            {"deploy.tune", []int{41}, "write_image prepare_instance_boot tune" + end},
		"one named twice":      {"deploy.wait", []int{10, 99}, "wait tune write_image prepare_instance_boot" + end + " wait"},
		"the one that has run": {"deploy.deploy", []int{100}, "tune write_image prepare_instance_boot" + end},
	} {
		plan := &model.Plan{Operation: model.OpDeploy, Image: &model.Image{}}
		for _, priority := range test.priorities {
			plan.RequestedSteps = append(plan.RequestedSteps, requestedStep(test.requested, priority, ""))
		}
		steps, err := service.Expand(newNode(), plan, offered)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, requestedOf(steps), name)
	}
}

func TestTheStepsThatWriteAndBootADisk(t *testing.T) {
	const write, down = "run_agent_step install_bootloader ", "shut_down_agent power_off eject_media end_boot "
	for name, test := range map[string]struct {
		node  change
		image *model.Image
		want  string
	}{
		"from the origin": {nil, &model.Image{}, write + down + "boot_from_disk start_machine"},
		"from the cache":  {nil, &model.Image{Cached: true}, "serve_image " + write + down + "boot_from_disk start_machine"},
		"a custom agent":  {using("deploy", "custom-agent"), nil, down + "boot_from_disk start_machine"},
		"secure boot": {
			secureBoot, &model.Image{}, write + down +
				"boot_from_disk enable_secure_boot start_machine confirm_boot_setting",
		},
		"a Dell with persistent overrides": {
			all(dell, driverInfo(`'force_persistent_boot_device': 'Always'`)), &model.Image{},
			write + down + "clear_boot_override boot_from_disk start_machine",
		},
	} {
		steps, err := service.Expand(newNode(test.node), &model.Plan{Operation: model.OpDeploy, Image: test.image}, nil)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, namesOf(steps), name)
	}
}

func TestWhatIsWrongWithARequestedStepIsFoundBeforeTheBoot(t *testing.T) {
	image := func(members string) string { return `'settings': [{` + members + `}]` }
	const bios = `'component': 'bios', 'url': 'http://f', `
	for _, test := range []struct {
		name, args string
		node       change
		says       string
	}{
		{"bios.apply_configuration", "", nil, "settings must be a list of objects with name and value"},
		{"bios.apply_configuration", `'settings': [{'name': 'x'}]`, nil, "settings must be a list"},
		{"bios.apply_configuration", `'setings': []`, nil, `"setings" is not known; the choices are settings`},
		{"bios.factory_reset", `'hard': true`, nil, "it takes no arguments"},
		{"bios.factory_rest", "", nil, "it may mean bios.factory_reset"},
		{"management.factory_reset", "", nil, "it may mean bios.factory_reset"},
		{"bios.something_else", "", nil, "that interface has bios.apply_configuration, bios.factory_reset"},
		{"firmware.update", image(`'component': 'gpu', 'url': 'http://f'`), nil, "image 1 of settings: the component is"},
		{"firmware.update", image(`'component': 'bios', 'url': 'ftp://f'`), nil, "an http, https or file URL"},
		{"firmware.update", image(bios + `'source': 'swift'`), nil, "the choices are http and local"},
		{"firmware.update", image(bios + `'checksum': ' '`), nil, "the checksum is empty"},
		{"firmware.update", image(bios + `'cheksum': 'c'`), nil, `"cheksum" is not known`},
		{"firmware.update", image(bios + `'wait': -1`), nil, "a whole number from 0 to 86400"},
		{"firmware.update", image(`'component': 'bmc', 'url': 'http://f'`), driverInfo(`'` + UnresponsiveWaitKey + `': 'x'`), "in driver_info"},
		{"raid.create_configuration", "", nil, "the node has no target_raid_config"},
		{"raid.create_configuration", `'raid_config': {'logical_disks': [{'physical_disk': []}]}`, nil, "in a logical disk"},
		{"raid.create_configuration", `'raid_config': {'logical_disks': [{'size_gb': 'big'}]}`, nil, "the RAID configuration"},
		{"management.set_bmc_clock", `'target_datetime': 'noon'`, nil, "target_datetime is"},
		{"management.set_bmc_clock", `'datetime_local_offset': '+15:00'`, nil, "datetime_local_offset is"},
		{"management.reset_idrac", "", nil, "this BMC is not Dell's"},
		{"vendor.send_raw", `'raw_bytes': 'hello'`, simpleBMC, "step vendor.send_raw: "},
		{"deploy.wait", `'seconds': 'soon'`, nil, `seconds is "soon"`},
		{"deploy.erase_devices", "", fakeHardware, "node n has no clean step deploy.erase_devices"},
	} {
		_, err := CheckRequestedSteps(newNode(test.node), manual(model.OpClean, requestedStep(test.name, 0, test.args)))
		assert.ErrorContains(t, err, test.says, test.name)
	}
}

func TestTheCheckOfADeployReturnsOurOwnStepsByPriority(t *testing.T) {
	reset, hold := requestedStep("bios.factory_reset", 150, ""), requestedStep("deploy.hold", 10, "")
	own, err := CheckRequestedSteps(newNode(),
		&model.Plan{Operation: model.OpDeploy, RequestedSteps: []model.RequestedStep{
			hold, requestedStep("deploy.tune", 50, ""), requestedStep("deploy.write_image", 80, ""),
			requestedStep("bios.switched_off", 0, ""), reset,
		}})
	require.NoError(t, err)
	assert.Equal(t, []model.RequestedStep{reset, hold}, own)
}

func TestAnAgentsDeployStepNeedsAPriorityAtWhichTheAgentIsUp(t *testing.T) {
	for priority, says := range map[int]string{100: "has priority 100", 99: "", 41: "", 40: "has priority 40"} {
		plan := manual(model.OpDeploy, requestedStep("deploy.tune", priority, ""))
		plan.Image = &model.Image{}
		_, err := CheckRequestedSteps(newNode(), plan)
		assertError(t, err, says, "before the boot")
		_, err = service.Expand(newNode(), plan, []model.RequestedStep{requestedStep("deploy.tune", 0, "")})
		assertError(t, err, says, "after it")
	}
}

func TestAStepThatTheAgentLacksIsAnsweredWithThoseItHas(t *testing.T) {
	offered := []model.RequestedStep{requestedStep("deploy.erase_devices", 0, ""), requestedStep("deploy.tune", 0, "")}
	_, err := service.Expand(newNode(), manual(model.OpClean, requestedStep("deploy.erase_device", 0, "")), offered)
	assert.EqualError(t, err, "node n has no clean step deploy.erase_device; it may mean deploy.erase_devices; "+
		"the agent offers deploy.erase_devices, deploy.tune")
}

func TestOnlyAReservedStepIgnoresArguments(t *testing.T) {
	assert.ErrorContains(t, IgnoredArgument(requestedStep("power.reboot", 0, `'seconds': 1`)), `"seconds" is not known`)
	assert.NoError(t, IgnoredArgument(requestedStep("power.wait", 0, `'seconds': 1`)))
	assert.NoError(t, IgnoredArgument(requestedStep("deploy.tune", 0, `'seconds': 1`)))
}
