package plan

import (
	"strings"

	"unironic/db/model"
	"unironic/pxe"
)

// agentKernelLine is the part of the agent's kernel line that is the same for each boot. The fixed words are those of
// Ironic's templates. They come first, so that a node's parameters can overrule them.
func (s Settings) agentKernelLine(node *model.Node, spec pxe.Spec) string {
	switch {
	case spec.Method.Network():
		return "selinux=0 troubleshoot=0 text " + s.appendParams(node)
	case !spec.UEFI:
		return "text " + s.appendParams(node)
	default:
		return s.appendParams(node)
	}
}

// instanceKernelLine is the kernel line of a ramdisk deploy. As in Ironic, an ISO has no kernel_append_params.
func (s Settings) instanceKernelLine(node *model.Node, spec pxe.Spec) string {
	line := "root=/dev/ram0 text "
	if spec.Method.Network() {
		line += s.appendParams(node) + " "
	}
	return line + model.Text(node.InstanceInfo, "ramdisk_kernel_arguments")
}

// appendParams is kernel_append_params. An empty value counts: it drops the service's parameters.
func (s Settings) appendParams(node *model.Node) string {
	const key = "kernel_append_params"
	for _, holder := range []model.Object{node.InstanceInfo, node.DriverInfo} {
		if _, isText := holder[key].(string); isText {
			return strings.ReplaceAll(model.Text(holder, key), "%default%", s.KernelParams)
		}
	}
	return s.KernelParams
}
