package api

import (
	"net/http"
	"regexp"

	"unironic/conductor/steps"
)

func virtualMediaRoutes() []route {
	const path = "/v1/nodes/{node}/vmedia"
	deviceType := oneOf("cdrom", "disk", "floppy")
	list := onNode(func(c *call, n *node) (any, error) {
		return c.intake.Ask(c.ctx, n.ID, steps.RequestMedia, nil, c.actor())
	})
	attach := onNode(func(c *call, n *node) (any, error) {
		return nil, c.intake.AttachMedia(c.ctx, n.ID, c.args.text("device_type"), c.args.text("image_url"), c.actor())
	})
	detach := onNode(func(c *call, n *node) (any, error) {
		return nil, c.intake.DetachMedia(c.ctx, n.ID, c.args.texts("device_types"), c.actor())
	})
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, since: 93, handle: list},
		{
			method: http.MethodPost, pattern: path, status: http.StatusNoContent, since: 89, handle: attach,
			takes: members{"device_type": deviceType, "image_url": mediaURL, "image_download_source": oneOf("http", "local", "swift")},
			needs: []string{"device_type", "image_url"},
		},
		{
			method: http.MethodDelete, pattern: path, status: http.StatusNoContent, since: 89, handle: detach,
			takes: members{"device_types": commaListOf(deviceType)},
		},
	}
}

var (
	urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	mediaURL  = shape(anyText).and(func(name string, value any) error {
		if !urlScheme.MatchString(value.(string)) {
			return invalid("%s must be a URL.", name)
		}
		return nil
	})
)
