package steps

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/pxe/oci/ocitest"
)

func withContainer(deploy string) func(*rig) {
	return withOCIImage(deploy, ocitest.Image{Data: []byte("x"), Arch: "arm64", Container: true},
		ocitest.Image{Data: []byte("y"), Arch: "amd64", Container: true})
}

func withOCIImage(deploy string, images ...ocitest.Image) func(*rig) {
	return func(r *rig) {
		registry := ocitest.New(r.t, "me:secret")
		r.tools.ImageCAFile, r.node.Interfaces["deploy"] = registry.CAFile, deploy
		r.node.InstanceInfo = model.Object{
			"image_source": registry.Push("os:1", images...), "image_pull_secret": "me:secret",
		}
		r.agent.offers = append(r.agent.offers, agent.Step{Interface: "deploy", Name: "execute_bootc_install"})
	}
}

func TestBootc(t *testing.T) {
	t.Parallel()
	const writes = bootAgent + ", agent execute_bootc_install, agent power_off, " + bootDisk
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	sent := func(t *testing.T, r *rig) {
		params := decoded[struct{ Step agent.Step }](t, r.agent.params["execute_bootc_install"])
		assert.Equal(t, model.Object{
			"image_source": r.node.InstanceInfo["image_source"], "configdrive": nil,
			"oci_pull_secret": encode(encode("me:secret")),
		}, params.Step.Args)
	}
	runCases(t, verb("active"), map[string]stepCase{
		"by name":  {given: withContainer("bootc"), writes: writes, then: sent},
		"detected": {given: withContainer("autodetect"), writes: writes, then: sent},
		"the login may be encoded": {
			given:  all(withContainer("autodetect"), instanceInfo("image_pull_secret", encode("me:secret"))),
			writes: writes, then: sent,
		},
		"the agent's failure does not repeat the pull secret": {
			given: all(withContainer("bootc"), agentFails("execute_bootc_install",
				"bad step {'oci_pull_secret': '"+encode(encode("me:secret"))+"'}, bad auth "+encode("me:secret"))),
			writes: bootAgent + ", agent execute_bootc_install", problem: model.ProblemAgentFailed,
			fails: "{'oci_pull_secret': '******'}, bad auth ******",
		},
		"direct does not install a container": {given: withContainer("direct"), fails: "set deploy_interface to bootc"},
		"bootc does not write a disk image": {
			given: withOCIImage("bootc", ocitest.Image{Data: []byte("x")}), fails: "is a disk image",
		},
		"a registry that only the agent trusts": {
			given: all(withContainer("bootc"), func(r *rig) { r.tools.ImageCAFile = "" }), writes: writes,
			warns: "container_image_unchecked",
		},
		"a checksum": {
			given: all(withContainer("bootc"), instanceInfo("image_checksum", "0")), writes: writes, warns: "checksum_ignored",
		},
	})
}
