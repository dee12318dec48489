package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func servedBy(conductor Settings, reports ...model.BootFiles) Settings {
	policy := conductor.Policy()
	policy.BootFiles = reports
	return Settings{}.Under(&policy)
}

func TestValidationKnowsWhatTheConductorsCanBoot(t *testing.T) {
	building := service
	building.Bootloader = nil
	gone, arm := model.BootFile{Problem: "gone"}, properties(`'cpu_arch': 'aarch64'`)
	own := driverInfo(`'deploy_kernel': 'http://a/k', 'deploy_ramdisk': 'http://a/r'`)
	bios := properties(`'capabilities': 'boot_mode:bios'`)
	noLoaders := model.BootFiles{UEFILoaders("x86_64"): gone, UEFILoaders("aarch64"): gone}
	for name, test := range map[string]struct {
		conductor Settings
		files     model.BootFiles
		node      change
		says      string
	}{
		"no ramdisk":             {service, model.BootFiles{"--deploy-ramdisk": gone}, nil, "--deploy-ramdisk: gone"},
		"its own images":         {service, model.BootFiles{"--deploy-ramdisk": gone}, own, ""},
		"no boot image":          {service, model.BootFiles{"--bootloader": gone}, own, "--bootloader: gone"},
		"a network boot":         {service, model.BootFiles{"--bootloader": gone}, simpleBMC, ""},
		"an x86 boot image":      {service, model.BootFiles{"--bootloader": {Arch: "x86_64"}}, arm, "aarch64=URL"},
		"no loaders for it":      {building, model.BootFiles{UEFILoaders("aarch64"): gone}, arm, "gone"},
		"none for others":        {building, model.BootFiles{UEFILoaders("aarch64"): gone}, nil, ""},
		"an unknown machine":     {building, model.BootFiles{UEFILoaders("x86_64"): gone}, nil, ""},
		"no loaders at all":      {building, noLoaders, nil, "gone"},
		"an image needs none":    {service, model.BootFiles{UEFILoaders("aarch64"): gone}, arm, ""},
		"no isolinux":            {service, model.BootFiles{BIOSLoaders: gone}, bios, "gone"},
		"UEFI needs no isolinux": {service, model.BootFiles{BIOSLoaders: gone}, nil, ""},
	} {
		node := newNode(test.node)
		assertError(t, servedBy(test.conductor, test.files).Validate("boot", node, pxePort), test.says, name)
		assert.NoError(t, servedBy(test.conductor, test.files, nil).Validate("boot", node, pxePort),
			"%s: another conductor can", name)
	}
}

func TestAnOriginThatIsDownRefusesNoRequest(t *testing.T) {
	node := newNode(using("inspect", "agent"))
	down := servedBy(service, model.BootFiles{"--deploy-kernel": {Problem: "503", Retryable: true}})
	_, err := down.PlanFor("inspect", node, nil, Arguments{})
	require.NoError(t, err)
	require.ErrorContains(t, down.Validate("inspect", node, nil), "503")

	_, err = servedBy(service, model.BootFiles{"--deploy-kernel": {Problem: "404"}}).
		PlanFor("inspect", node, nil, Arguments{})
	assert.ErrorContains(t, err, "404")
}

// These are the defaults under ironic-image's variables on an arm64 host.
func TestANodeWithoutAnArchitectureGetsTheBootImageThatGoesWithItsKernel(t *testing.T) {
	settings := service
	settings.Bootloader = ByArch{"": "arm", "aarch64": "arm", "x86_64": "x86"}
	imageFor := func(node change) string {
		spec, err := settings.AgentSpec(newNode(node), "deploy")
		require.NoError(t, err)
		return spec.Bootloader
	}
	assert.Equal(t, "arm", imageFor(nil))
	assert.Equal(t, "x86", imageFor(properties(`'cpu_arch': 'x86_64'`)))
	settings.DeployKernel = ByArch{"": "kernel", "x86_64": "x86 kernel"}
	assert.Equal(t, "x86", imageFor(nil))
}

func TestOnlyInterfacesThatBootNeedTheNodesOwnFiles(t *testing.T) {
	node := newNode(using("power", "agent"), using("inspect", "agent"),
		driverInfo(`'deploy_kernel': 'file:///k', 'deploy_ramdisk': 'http://a/r'`))
	assert.Equal(t, []string{"file:///k"}, service.OwnFileURLs("boot", node))
	assert.Equal(t, []string{"file:///k"}, service.OwnFileURLs("inspect", node))
	assert.Empty(t, service.OwnFileURLs("power", node))
}

func TestARescueTakesTheServicesRescueImagesForItsArchitecture(t *testing.T) {
	settings := service
	settings.RescueKernel, settings.RescueRamdisk = ByArch{"aarch64": "rescuer"}, ByArch{"aarch64": "its ramdisk"}
	arm := properties(`'cpu_arch': 'arm64'`)
	for _, test := range []struct {
		node            change
		purpose, kernel string
	}{
		{arm, "rescue", "rescuer"}, {arm, "deploy", "kernel"}, {nil, "rescue", "kernel"},
		{all(arm, driverInfo(`'deploy_kernel': 'own', 'deploy_ramdisk': 'own'`)), "rescue", "rescuer"},
		{all(arm, driverInfo(`'rescue_kernel': 'own', 'rescue_ramdisk': 'own'`)), "rescue", "own"},
	} {
		spec, err := settings.AgentSpec(newNode(test.node), test.purpose)
		require.NoError(t, err)
		assert.Equal(t, test.kernel, spec.Kernel)
	}
}

func TestWhenAMachineIsThoughtToBootSecurely(t *testing.T) {
	shows := func(on bool) change { return func(n *model.Node) { n.SecureBoot = &on } }
	capable := properties(`'capabilities': 'secure_boot:true'`)
	switchedOff := func(n *model.Node) { n.Learned.PendingSecureBoot = "off" }
	for name, test := range map[string]struct {
		node            change
		agent, instance bool
	}{
		"nothing is known":       {nil, false, false},
		"the BMC says on":        {shows(true), true, true},
		"off at the next POST":   {all(shows(true), switchedOff), false, false},
		"on for the instance":    {all(shows(false), secureBoot), false, true},
		"a BMC that cannot say":  {capable, true, true},
		"capable, but it is off": {all(capable, shows(false)), false, false},
	} {
		node := newNode(test.node)
		assert.Equal(t, test.agent, bootsSecurely(node, false), name)
		assert.Equal(t, test.instance, bootsSecurely(node, true), name)
	}
}
