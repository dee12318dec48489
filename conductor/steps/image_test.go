package steps

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/pxe/oci/ocitest"
)

const deployWrites = bootAgent + ", agent write_image, agent install_bootloader, agent power_off, " + bootDisk

// writeImageArgs is what the agent got for its write_image step.
type writeImageArgs struct {
	Image       agent.ImageInfo `json:"image_info"`
	ConfigDrive string          `json:"configdrive"`
}

func sentImage(r *rig) writeImageArgs {
	return decoded[struct{ Step struct{ Args writeImageArgs } }](r.t, r.agent.params["write_image"]).Step.Args
}

func TestDiskImage(t *testing.T) {
	t.Parallel()
	cached := instanceInfo("image_download_source", "local")
	fromOrigin := func(t *testing.T, r *rig) {
		assert.Equal(t, agent.ImageInfo{
			ID: "disk.raw", URLs: []string{r.origin + "/disk.raw"}, NodeUUID: r.node.UUID, StreamRawImages: true,
			HashAlgorithm: "sha256", HashValue: r.digest("/disk.raw"),
		}, sentImage(r).Image)
	}
	runCases(t, verb("active"), map[string]stepCase{
		"the agent fetches it from its origin": {writes: deployWrites, then: fromOrigin},
		"its checksum may be in a file": {
			given: all(instanceInfo("image_checksum", "ORIGIN/sums"), func(r *rig) {
				r.files["/sums"] = r.digest("/kernel") + "  kernel\n" + r.digest("/disk.raw") + "  disk.raw\n"
			}),
			writes: deployWrites, then: fromOrigin,
		},
		"a later change of the node does not alter it": {
			given: all(before(plan.StepBootAgent, verb("active")), instanceInfo("image_source", "ORIGIN/kernel")),
			plan:  resumed, writes: deployWrites, then: fromOrigin,
		},
		"a cached one is served with the agent's boot": {
			given: all(cached, before(plan.StepRunAgentStep, verb("active"))), plan: oneMoreStep,
			writes: "agent write_image",
			then: func(t *testing.T, r *rig) {
				assert.Equal(t, []string{r.bootRecord().ImageURL(bootURL)}, sentImage(r).Image.URLs)
				assert.Equal(t, r.digest("/disk.raw"), r.bootRecord().Image.SHA256)
			},
		},
		"one in a registry comes with its digest and a token": {
			given: func(r *rig) {
				registry := ocitest.New(r.t, "me:secret")
				r.tools.ImageCAFile = registry.CAFile
				source := registry.Push("os:1", ocitest.Image{Data: []byte(r.files["/disk.raw"]), DiskType: "raw"})
				r.node.InstanceInfo = model.Object{"image_source": source, "image_pull_secret": "me:secret"}
			},
			writes: deployWrites,
			then: func(t *testing.T, r *rig) {
				image := sentImage(r).Image
				assert.Equal(t, r.digest("/disk.raw"), image.HashValue)
				assert.Contains(t, image.URLs[0], "/blobs/sha256:"+image.HashValue)
				assert.Contains(t, image.Authorization, base64.StdEncoding.EncodeToString([]byte("Bearer")))
			},
		},
		"a partition image comes with its layout": {
			given: all(instanceInfo("image_type", "partition"), instanceInfo("root_gb", "2")), writes: deployWrites,
			then: func(t *testing.T, r *rig) {
				assert.Equal(t, "partition", sentImage(r).Image.ImageType)
				assert.EqualValues(t, 2048, sentImage(r).Image.RootMB)
			},
		},
		"the config drive goes with it": {
			given: withConfigDrive("ORIGIN/drive"), writes: deployWrites,
			then: func(t *testing.T, r *rig) { assert.Equal(t, r.origin+"/drive", sentImage(r).ConfigDrive) },
		},
		"a custom step reads the config drive from the node": {
			given: all(instanceInfo("deploy_interface", "custom-agent"), withConfigDrive(`{"user_data": "hello"}`)),
			plan:  verb("active", "deploy.polish"), writes: bootAgent + ", agent polish, agent power_off, " + bootDisk,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, r.agent.params["polish"], `"configdrive":{"user_data":"hello"}`)
			},
		},
		"the agent's failure does not repeat the URL's secrets": {
			given: all(instanceInfo("image_source", "ORIGIN/disk.raw?key=hunter2"),
				agentFails("write_image", "no key=hunter2 here")),
			writes: bootAgent + ", agent write_image", fails: "no ****** here", problem: model.ProblemAgentFailed,
		},

		"a missing image leaves the machine untouched": {
			given: instanceInfo("image_source", "ORIGIN/none"), fails: "check_image: the disk image",
		},
		"a server in trouble is tried for a while": {
			given: instanceInfo("image_source", "ORIGIN/overloaded"), takes: downloadRetryBudget,
			fails: "Check that the server is up", problem: model.ProblemDownloadFailed,
		},
		"a checksum that is none": {
			given: instanceInfo("image_checksum", "xyz"), fails: "the image's checksum", problem: model.ProblemChecksum,
		},
		"a checksum file that is missing": {
			given: instanceInfo("image_checksum", "ORIGIN/none"),
			fails: "the checksum file", problem: model.ProblemChecksum,
		},
		"one that holds no checksum": {
			given: instanceInfo("image_checksum", "ORIGIN/kernel"),
			fails: "the checksum file", problem: model.ProblemChecksum,
		},
		"a cached image with another checksum": {
			given: all(cached, instanceInfo("image_checksum", strings.Repeat("0", 64))),
			fails: "checksum mismatch", problem: model.ProblemChecksum,
		},
	})
}

func TestInstallBootloader(t *testing.T) {
	t.Parallel()
	ready := before(plan.StepInstallBootloader, verb("active"))
	legacy := func(r *rig) { r.node.BootMode = "bios" }
	softwareRAID := func(r *rig) {
		r.node.TargetRAIDConfig = model.Object{"logical_disks": []any{model.Object{"controller": "software"}}}
	}
	const once = "agent install_bootloader"
	runCases(t, oneMoreStep, map[string]stepCase{
		"a UEFI machine gets its boot entry": {given: ready, writes: once, then: func(t *testing.T, r *rig) {
			assert.JSONEq(t, `{"root_uuid": "root-from-the-agent", "target_boot_mode": "uefi"}`,
				r.agent.params["install_bootloader"])
			assert.Equal(t, "root-from-the-agent", r.node.Learned.RootUUID)
		}},
		"a whole-disk BIOS image brings its own": {given: all(ready, legacy)},
		"on software RAID it needs one, on the image's root": {
			given:  all(ready, legacy, softwareRAID, instanceInfo("image_rootfs_uuid", "root-of-the-image")),
			writes: once,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, r.agent.params["install_bootloader"], "root-of-the-image")
			},
		},
		"a failure under BIOS names the flag": {
			given: all(ready, legacy, softwareRAID, agentFails("install_bootloader", "not allowed")), writes: once,
			fails: "only with --bios-bootloader", problem: model.ProblemAgentFailed,
		},
	})
}
