package api

import (
	"net/http"
	"regexp"
)

// virtualMediaRoutes answer as for a management interface that cannot attach a client's own media.
func virtualMediaRoutes() []route {
	const path = "/v1/nodes/{node}/vmedia"
	deviceType := oneOf("cdrom", "disk", "floppy")
	refuse := onNode(func(_ *call, n *node) (any, error) {
		return nil, unsupported(n, "management", "attaching virtual media")
	})
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, since: 93, handle: refuse},
		{
			method: http.MethodPost, pattern: path, status: http.StatusNoContent, since: 89, handle: refuse,
			takes: members{"device_type": deviceType, "image_url": mediaURL, "image_download_source": oneOf("http", "local", "swift")},
			needs: []string{"device_type", "image_url"},
		},
		{
			method: http.MethodDelete, pattern: path, status: http.StatusNoContent, since: 89, handle: refuse,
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
