//go:build metal3

package metal3

import (
	"strings"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
)

func withLogin(url string) string {
	return strings.Replace(url, "://", "://reader:"+originPassword+"@", 1)
}

func failImageWithLogin(h *host) {
	image := h.diskImage()
	image["url"], image["checksum"] = withLogin(h.images.Disk.URL), withLogin(h.images.Checksums.URL)
	h.fault(sim.Faults{FailingStep: "write_image"})
	h.awaitFailureOf(image, "write_image")
	h.fault(sim.Faults{})
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningDisk)
}

func failLiveISOWithLogin(h *host) {
	h.awaitFailureOf(object{"url": withLogin(h.images.LiveISO.URL) + ".missing", "format": "live-iso"}, "404")
	h.patch(hostKind, object{"image": object{"url": withLogin(h.images.LiveISO.URL)}})
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningLiveISO)
}

// awaitFailureOf checks that the operator reports a failed deploy. If the node showed it a masked URL, it would take
// the image for a new one, and deploy again without end and without an error.
func (h *host) awaitFailureOf(image object, words string) {
	h.t.Helper()
	h.spec = object{"image": image}
	h.register()
	h.awaitError("provisioning error", words)
	for line := range strings.Lines(h.operator.Output(h.t)) {
		if strings.Contains(line, "default~"+h.Name()) {
			assert.NotContains(h.t, line, "recovering from previous failure")
		}
	}
	_, shown := h.watch.Seen(h.Name())
	for _, text := range shown {
		// Release 0.14 quotes the host's own URL in front of the node's last_error.
		_, lastError, found := strings.Cut(text, "The deploy failed")
		assert.True(h.t, found, text)
		assert.NotContains(h.t, lastError, originPassword)
	}
}
