package plan

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestABadImageProxyIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	_, err := Settings{}.ImageRequest(&model.Node{
		DriverInfo:   model.Object{"image_https_proxy": "socks5://me:hunter2@proxy.example"},
		InstanceInfo: model.Object{"image_source": "http://images.example/disk.raw", "image_checksum": "0"},
	})
	require.ErrorContains(t, err, "image_https_proxy")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestTheWaitForAnUnresponsiveBMCIsWholeSeconds(t *testing.T) {
	t.Parallel()
	node := &model.Node{
		Interfaces: map[string]string{"firmware": "redfish"},
		DriverInfo: model.Object{"redfish_address": "bmc.example", UnresponsiveWaitKey: " 90 "},
	}
	require.NoError(t, Settings{}.Validate("firmware", node, nil))
	for _, bad := range []any{"5m", json.Number("-1"), json.Number("1.5")} {
		node.DriverInfo[UnresponsiveWaitKey] = bad
		assert.ErrorContains(t, Settings{}.Validate("firmware", node, nil), UnresponsiveWaitKey)
	}
}
