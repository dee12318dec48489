package plan

import (
	"errors"

	"unironic/db/model"
)

// The deploy steps of Ironic's bootc interface.
const (
	NameInstallContainer = "deploy.execute_bootc_install"
	nameSetBootToDisk    = "deploy.set_boot_to_disk"
)

// ContainerImage reads the image of a bootc deploy.
func ContainerImage(node *model.Node) (string, error) {
	source := model.Text(node.InstanceInfo, "image_source")
	if !IsOCI(source) {
		return "", errors.New("a bootc deploy needs an oci:// URL as instance_info's image_source")
	}
	return source, nil
}

// DetectsContainers reports whether an oci image may turn out to be for bootc. Only its registry can tell.
func DetectsContainers(node *model.Node) bool { return node.Interface("deploy") == "autodetect" }

// validateImage checks what the deploy interface needs to know of the image.
func (s Settings) validateImage(node *model.Node) (err error) {
	switch Implementation(node, "deploy") {
	case customAgentInterface:
	case BootcInterface:
		_, err = ContainerImage(node)
	default:
		_, err = s.ImageRequest(node)
	}
	return err
}
