package transition

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestShownArgumentsHoldNoSecret(t *testing.T) {
	t.Parallel()
	images := func(url, checksum string) []any { return []any{model.Object{"url": url, "checksum": checksum}} }
	signed, cut := images("http://h/a?sig=1", "http://h/sums?sig=2"),
		images("http://h/a?******", "http://h/sums?******")
	node := &model.Node{}
	ShowRequestedStep(node, &model.Plan{Operation: model.OpClean, Steps: []model.Step{{Requested: &model.RequestedStep{
		Args: model.Object{"settings": signed, "firmware_images": signed, "raw_bytes": "0x06 0x47 0x02 0x70"},
	}}}})
	assert.Equal(t,
		model.Object{"settings": cut, "firmware_images": cut, "raw_bytes": "0x06 0x47 ******"},
		node.CleanStep["args"])
}
