package transition

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestEachDeployWorksOutItsOwnImage(t *testing.T) {
	t.Parallel()
	node := &model.Node{
		Interfaces: map[string]string{"deploy": "direct"}, InstanceInfo: model.Object{"image_source": "http://a"},
	}
	info := node.InstanceInfo
	deploy := func() []any {
		NoteImage(node, model.OpDeploy)
		return []any{info["image_type"], info["image_url"], node.InternalInfo()["is_whole_disk_image"]}
	}
	assert.Equal(t, []any{"whole-disk", "http://a", true}, deploy())
	info["image_source"], info["kernel"] = "http://b", "http://kernel"
	assert.Equal(t, []any{"partition", "http://b", false}, deploy())
	node.Interfaces["deploy"] = "custom-agent"
	assert.Equal(t, []any{"partition", nil, false}, deploy())
	delete(info, "image_source")
	assert.Equal(t, []any{nil, nil, nil}, deploy())

	info["image_source"], info["image_type"], info["image_url"] = "http://c", "whole-disk", "http://the-clients"
	deploy()
	assert.Equal(t, []any{"whole-disk", "http://the-clients", true}, deploy())
}
