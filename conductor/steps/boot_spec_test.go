package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/pxe"
)

func TestWhereTheBMCFetchesAReadyMadeISO(t *testing.T) {
	t.Parallel()
	const origin = "https://images.example/live.iso"
	tests := map[string]struct{ service, node, iso, want string }{
		"from the cache by default":            {"", "", origin, ""},
		"from the origin if the service says":  {"http", "", origin, origin},
		"from the origin if the node says":     {"local", "HTTP", origin, origin},
		"from the cache if the node says":      {"http", "local", origin, ""},
		"from the cache if only we can see it": {"http", "", "file:///srv/live.iso", ""},
	}
	for name, test := range tests {
		node := &model.Node{DriverInfo: map[string]any{"ramdisk_image_download_source": test.node}}
		got := Settings{ISODownloadSource: test.service}.originISO(node, pxe.Spec{Method: pxe.MethodFile, ISO: test.iso})
		assert.Equal(t, test.want, got, name)
	}
}
