package plan

import (
	"cmp"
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

// instanceKernelLine is the kernel line of a ramdisk deploy. Ironic's ISO has only ramdisk_kernel_arguments. Ours falls
// back on the node's own kernel_append_params, which may be all that gives the machine an address.
func (s Settings) instanceKernelLine(node *model.Node, spec pxe.Spec) string {
	const fixed = "root=/dev/ram0 text "
	arguments := model.Text(node.InstanceInfo, "ramdisk_kernel_arguments")
	if spec.Method.Network() {
		return fixed + s.appendParams(node) + " " + arguments
	}
	own, _ := s.nodeParams(node)
	return fixed + cmp.Or(arguments, own)
}

// appendParams is the node's kernel_append_params, or else the service's.
func (s Settings) appendParams(node *model.Node) string {
	if own, given := s.nodeParams(node); given {
		return own
	}
	return s.KernelParams
}

// nodeParams reads kernel_append_params. An empty value counts as given.
func (s Settings) nodeParams(node *model.Node) (params string, given bool) {
	const key = "kernel_append_params"
	for _, holder := range []model.Object{node.InstanceInfo, node.DriverInfo} {
		if _, isText := holder[key].(string); isText {
			return strings.ReplaceAll(model.Text(holder, key), "%default%", s.KernelParams), true
		}
	}
	return "", false
}
