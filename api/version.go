package api

import (
	"net/http"
	"strconv"
	"strings"
)

const (
	minVersion = 1
	maxVersion = 115

	versionHeader = "X-OpenStack-Ironic-API-Version"
)

func versionText(minor int) string { return "1." + strconv.Itoa(minor) }

// negotiate settles the version and the media type.
func (c *call) negotiate() error {
	if strings.HasPrefix(c.path, "/unironic") || c.path == metricsPath {
		c.version = maxVersion
		return nil
	}
	c.setHeader("X-OpenStack-Ironic-API-Minimum-Version", versionText(minVersion))
	c.setHeader("X-OpenStack-Ironic-API-Maximum-Version", versionText(maxVersion))
	asked := requestedVersion(c.request.Header)
	major, minor, ok := parseVersion(asked)
	if !ok {
		return refuse(http.StatusNotAcceptable, "The API version %q is not valid; its form is 1.N, or latest.", brief(asked))
	}
	if major != 1 || minor < minVersion || minor > maxVersion {
		return refuse(http.StatusNotAcceptable, "Version %d.%d was requested but is not supported. The supported version range is: [%s, %s].",
			major, minor, versionText(minVersion), versionText(maxVersion))
	}
	c.version = minor
	c.setHeader(versionHeader, versionText(minor))
	if !acceptsJSON(strings.Join(c.request.Header.Values("Accept"), ",")) {
		return refuse(http.StatusNotAcceptable, "The Accept header rules out application/json, the only type served.")
	}
	return nil
}

func requestedVersion(header http.Header) string {
	asked := header.Get(versionHeader)
	for entry := range strings.SplitSeq(strings.Join(header.Values("OpenStack-API-Version"), ","), ",") {
		if words := strings.Fields(entry); len(words) == 2 && strings.EqualFold(words[0], "baremetal") {
			asked = words[1]
		}
	}
	if asked == "" {
		return versionText(minVersion)
	}
	return asked
}

func parseVersion(text string) (major, minor int, ok bool) {
	if strings.EqualFold(text, "latest") {
		return 1, maxVersion, true
	}
	before, after, _ := strings.Cut(text, ".")
	major, majorErr := strconv.Atoi(before)
	minor, minorErr := strconv.Atoi(after)
	return major, minor, majorErr == nil && minorErr == nil
}

func acceptsJSON(accept string) bool {
	for entry := range strings.SplitSeq(strings.ToLower(accept), ",") {
		mediaType, _, _ := strings.Cut(entry, ";")
		switch strings.TrimSpace(mediaType) {
		case "", "*/*", "application/*", "application/json":
			return true
		}
	}
	return false
}

// needs refuses, with a 406, something that came with a later version.
func (c *call) needs(minor int, what string) error {
	if c.version < minor {
		return tooEarly(http.StatusNotAcceptable, what, minor)
	}
	return nil
}

func tooEarly(status int, what string, minor int) error {
	return refuse(status, "%s needs API version %s or later, named in the %s header.", what, versionText(minor), versionHeader)
}
