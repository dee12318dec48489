package transition

import (
	"unironic/conductor/plan"
	"unironic/db/model"
)

// NoteImage adds to instance_info what Ironic works out when a deploy or an adoption begins: image_type, and image_url
// if the agent is to write the image. What an earlier deploy added is dropped first, since the image may be another.
func NoteImage(node *model.Node, operation model.Operation) {
	info, learned := node.InstanceInfo, &node.Learned
	if learned.Image.OwnType {
		delete(info, "image_type")
	}
	if learned.Image.OwnURL {
		delete(info, "image_url")
	}
	learned.Image = model.ImageNotes{}
	source := model.Text(info, "image_source")
	if source == "" {
		return
	}
	learned.Image.Type = model.WholeDiskImage
	if plan.IsPartitionImage(node) {
		learned.Image.Type = model.PartitionImage
	}
	if model.Text(info, "image_type") == "" {
		info["image_type"], learned.Image.OwnType = learned.Image.Type, true
	}
	if operation == model.OpDeploy && plan.Implementation(node, "deploy") == "direct" {
		info["image_url"], learned.Image.OwnURL = source, true
	}
}
