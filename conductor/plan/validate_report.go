package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"unironic/db/model"
	"unironic/internal/boolean"
)

// IronicObjects says what else Ironic's validation finds wrong with an interface. Only the validate route reports it:
// no verb is refused for it.
func IronicObjects(kind string, node *model.Node) error {
	has := func(key string) bool { return model.Text(node.InstanceInfo, key) != "" }
	switch name := Implementation(node, kind); {
	case name == FakeInterface:
		return nil
	case kind == "rescue" && !has(rescuePasswordKey):
		return errors.New("instance_info has no rescue_password; the request for a rescue brings it")
	case kind == "boot" && BootStyleOf(node).Method.Network():
		return cmp.Or(checkCapabilities(node), checkOneImage(node))
	case kind != "deploy":
		return nil
	case name == RamdiskInterface && BootStyleOf(node).IsFake():
		return errors.New("the fake boot interface cannot boot a ramdisk")
	case name == directInterface && IsHTTP(model.Text(node.InstanceInfo, "image_source")) &&
		has("image_os_hash_algo") != has("image_os_hash_value"):
		return errors.New("instance_info needs both image_os_hash_algo and image_os_hash_value, or neither")
	case name == directInterface && checkNoProxy(node) != nil:
		return checkNoProxy(node)
	case name == RamdiskInterface || BootStyleOf(node).Method.Network():
		return cmp.Or(checkCapabilities(node), checkOneImage(node))
	default:
		return checkCapabilities(node)
	}
}

func checkOneImage(node *model.Node) error {
	if model.Text(node.InstanceInfo, "image_source") != "" && model.Text(node.InstanceInfo, "boot_iso") != "" {
		return errors.New("instance_info has both image_source and boot_iso; remove one")
	}
	return nil
}

func checkCapabilities(node *model.Node) error {
	for _, known := range [][]string{{"boot_mode", "uefi", "bios"}, {"disk_label", "gpt", "msdos"}} {
		if value := capability(node, known[0]); value != "" && !slices.Contains(known[1:], value) {
			return fmt.Errorf("the %s capability is %q; the choices are %s and %s",
				known[0], model.Brief(value), known[1], known[2])
		}
	}
	value := capability(node, "secure_boot")
	if _, isBool := boolean.Parse(value); value != "" && !isBool {
		return fmt.Errorf("the secure_boot capability is %q; the choices are true and false", model.Brief(value))
	}
	return nil
}
