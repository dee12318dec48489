package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestTheStepsOfEachVerb(t *testing.T) {
	steps := func(name string) Arguments {
		return Arguments{RequestedSteps: []model.RequestedStep{requestedStep(name, 50, "")}}
	}
	noRamdisk := steps("bios.factory_reset")
	noRamdisk.DisableRamdisk = true
	var enrolled change = func(n *model.Node) { n.State = model.Enroll }
	cleaning := func(on bool) change { return func(n *model.Node) { n.AutomatedClean = &on } }
	const checks, clean = "check_system check_requested_steps ", "take_clean_slot boot_agent wait_for_agent plan_steps"

	for name, test := range map[string]struct {
		verb      string
		node      change
		arguments Arguments
		settings  func(*Settings)
		operation model.Operation
		want      string
	}{
		"manage":              {verb: "manage", node: enrolled, operation: model.OpVerify, want: "verify_bmc read_bios_and_firmware"},
		"manage a simple BMC": {verb: "manage", node: all(enrolled, simpleBMC), operation: model.OpVerify, want: "verify_bmc"},
		"manage, with the clock": {
			verb: "manage", node: enrolled, settings: func(s *Settings) { s.VerifyBMCClock = true },
			operation: model.OpVerify, want: "verify_bmc verify_bmc_clock read_bios_and_firmware",
		},
		"adopt": {verb: "adopt", operation: model.OpAdopt, want: "check_adoption"},

		"provide":                     {verb: "provide", operation: model.OpClean, want: "check_system " + clean},
		"provide fake hardware":       {verb: "provide", node: fakeHardware, operation: model.OpClean},
		"provide, the node opted out": {verb: "provide", node: all(cleaning(false), noPassword), operation: model.OpClean},
		"provide, cleaning is off": {
			verb: "provide", settings: func(s *Settings) { s.SkipAutomatedClean = true }, operation: model.OpClean,
		},
		"provide, the node opted in": {
			verb: "provide", node: cleaning(true), settings: func(s *Settings) { s.SkipAutomatedClean = true },
			operation: model.OpClean, want: "check_system " + clean,
		},
		"clean":                   {verb: "clean", arguments: steps("deploy.erase"), operation: model.OpClean, want: checks + clean},
		"clean without a ramdisk": {verb: "clean", arguments: noRamdisk, operation: model.OpClean, want: checks + "plan_steps"},

		"inspect through the BMC": {verb: "inspect", operation: model.OpInspect, want: "read_inventory read_bios_and_firmware"},
		"inspect fake hardware":   {verb: "inspect", node: fakeHardware, operation: model.OpInspect},
		"inspect by the agent": {
			verb: "inspect", node: using("inspect", "inspector"), operation: model.OpInspect,
			want: "check_system create_ports " + agentBoot + " wait_for_inventory read_bios_and_firmware release_agent",
		},
		"inspect over the network, with fast track": {
			verb: "inspect", node: all(simpleBMC, driverInfo(`'fast_track': 'True'`)), operation: model.OpInspect,
			want: "check_system prepare_agent_boot power_off set_boot_device start_machine wait_for_inventory " +
				"wait_for_idle_agent release_agent",
		},

		"deploy": {
			verb: "active", operation: model.OpDeploy, want: "check_system check_image boot_agent wait_for_agent plan_steps",
		},
		"rebuild by a custom agent": {
			verb: "rebuild", node: using("deploy", "custom-agent"), arguments: steps("deploy.install"),
			operation: model.OpDeploy, want: checks + "boot_agent wait_for_agent plan_steps",
		},
		"deploy a live ISO, with secure boot": {
			verb: "active", node: all(liveISO, secureBoot), operation: model.OpDeploy,
			want: "check_system check_boot prepare_instance_boot power_off eject_media match_boot_mode " +
				"enable_secure_boot insert_media insert_config_drive set_boot_device start_machine",
		},
		"deploy fake hardware": {verb: "active", node: fakeHardware, operation: model.OpDeploy},

		"service through the BMC leaves the instance running": {
			verb: "service", arguments: steps("bios.factory_reset"), operation: model.OpService, want: checks + "plan_steps",
		},
		"service by the agent": {
			verb: "service", arguments: steps("deploy.burnin_cpu"), operation: model.OpService,
			want: checks + instanceToAgent + " wait_for_agent plan_steps",
		},
		"rescue": {
			verb: "rescue", operation: model.OpRescue, want: "check_system " + instanceToAgent + " wait_for_agent finalize_rescue",
		},
		"rescue again": {
			verb: "rescue", node: func(n *model.Node) { n.Learned.InstanceDown = true }, operation: model.OpRescue,
			want: "check_system " + agentBoot + " wait_for_agent finalize_rescue",
		},
		"rescue fake hardware": {verb: "rescue", node: fakeHardware, operation: model.OpRescue},
		"unrescue":             {verb: "unrescue", operation: model.OpUnrescue, want: "check_system restore_instance"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := service
			if test.settings != nil {
				test.settings(&settings)
			}
			plan, err := settings.PlanFor(test.verb, newNode(test.node), pxePort, test.arguments)
			require.NoError(t, err)
			assert.Equal(t, test.operation, plan.Operation)
			assert.Equal(t, test.want, namesOf(plan.Steps))
			assert.Equal(t, test.arguments.RequestedSteps, plan.RequestedSteps)
		})
	}
}

func TestOnlyANewNodeIsVerified(t *testing.T) {
	plan, err := service.PlanFor("manage", newNode(), nil, Arguments{})
	require.NoError(t, err)
	assert.Nil(t, plan)
}

func TestAVerbIsRefusedBeforeTheMachineIsTouched(t *testing.T) {
	noAddress := driverInfo(`'redfish_address': null`)
	for _, test := range []struct {
		verb string
		node change
		kind model.RefusalKind
		says string
	}{
		{"teleport", nil, model.Unsupported, "does not support teleport"},
		{"provide", noPassword, model.Invalid, "Node n was not touched: the node was imported without"},
		{"clean", noAddress, model.Invalid, "the power interface of node n"},
		{"service", noAddress, model.Invalid, "the power interface of node n"},
		{"unrescue", noAddress, model.Invalid, "the power interface of node n"},
		{"active", instanceInfo(`'image_source': ''`), model.Invalid, "the deploy interface of node n"},
		{"inspect", using("inspect", "no-inspect"), model.Invalid, "the inspect interface of node n"},
		{"rescue", using("rescue", "no-rescue"), model.Invalid, "the rescue interface of node n"},
	} {
		_, err := service.PlanFor(test.verb, newNode(test.node), nil, Arguments{})
		assert.True(t, model.Refused(err, test.kind), test.verb)
		assert.ErrorContains(t, err, test.says, test.verb)
	}
}

func TestTheStepsOfAnUndeploy(t *testing.T) {
	const usual = "check_system power_off eject_media end_boot clear_boot_override"
	for name, test := range map[string]struct {
		node change
		want string
	}{
		"virtual media":        {nil, usual},
		"network boot":         {simpleBMC, "check_system power_off end_boot clear_boot_override"},
		"secure boot":          {secureBoot, usual + " disable_secure_boot"},
		"secure boot, earlier": {func(n *model.Node) { n.Learned.SecureBootIsOurs = true }, usual + " disable_secure_boot"},
		"fake hardware":        {fakeHardware, ""},
	} {
		plan := Undeploy(newNode(test.node))
		assert.Equal(t, test.want, namesOf(plan.Steps), name)
		assert.Equal(t, test.want != "", Guarded(plan), name)
	}
}

func TestTheStepsOfAPowerAction(t *testing.T) {
	for _, test := range []struct {
		target, ends model.Power
		node         change
		want         string
	}{
		{model.PowerOn, model.PowerOn, nil, "power_on"},
		{model.PowerOff, model.PowerOff, nil, "power_off drop_idle_agent"},
		{model.SoftPowerOff, model.PowerOff, nil, "soft_power_off drop_idle_agent"},
		{model.Reboot, model.PowerOn, nil, "power_off drop_idle_agent power_on"},
		{model.SoftReboot, model.PowerOn, nil, "soft_power_off drop_idle_agent power_on"},
		{model.Reboot, model.PowerOn, neverOff, "drop_idle_agent restart"},
		{model.SoftReboot, model.PowerOn, neverOff, "drop_idle_agent soft_restart"},
	} {
		plan, ends, ok := Power(newNode(test.node), test.target, 1e9)
		require.True(t, ok)
		assert.Equal(t, test.ends, ends, test.target)
		assert.Equal(t, test.want, namesOf(plan.Steps), test.target)
		assert.Equal(t, 24*60*60, plan.Steps[0].Seconds, "the timeout is capped")
	}
	_, _, ok := Power(newNode(), "sleep", 0)
	assert.False(t, ok)
}

func TestTheStepsOfAReconfiguration(t *testing.T) {
	attach, err := AttachMedia("cdrom", "HTTPS://images/x.iso")
	require.NoError(t, err)
	eject := func(kind string) model.Step { return model.Step{Name: StepEjectMedia, Media: kind} }
	for plan, want := range map[*model.Plan][]model.Step{
		SetBootMode("uefi"):           {{Name: StepSetBootMode, BootMode: "uefi"}},
		SetSecureBoot(true):           {{Name: StepSecureBootOn, Required: true}},
		SetSecureBoot(false):          {{Name: StepSecureBootOff, Required: true}},
		attach:                        {eject("cdrom"), {Name: StepAttachMedia, Media: "cdrom", URL: "HTTPS://images/x.iso"}},
		DetachMedia([]string{"disk"}): {eject("disk")},
		DetachMedia(nil):              {eject("cdrom"), eject("disk"), eject("floppy")},
		RestoreInstance():             {{Name: StepRestoreInstance}},
	} {
		assert.Equal(t, want, plan.Steps, plan.Purpose)
		assert.True(t, plan.KeepsState(), plan.Purpose)
	}
	_, err = AttachMedia("cdrom", "file:///srv/x.iso")
	assert.True(t, model.Refused(err, model.Invalid))
}

func TestAReconfigurationRebootsAnInstanceOnlyWhereOneRuns(t *testing.T) {
	for state, runs := range map[model.State]bool{
		model.Enroll: false, model.Manageable: false, model.Available: false, model.Active: true,
	} {
		assert.Equal(t, runs, BootsInstance(&model.Node{State: state}, SetBootMode("uefi")), state)
	}
	rescued := &model.Node{State: model.Rescue, Learned: model.Learned{InstanceDown: true}}
	assert.False(t, BootsInstance(rescued, SetBootMode("uefi")))
}
