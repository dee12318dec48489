package rest

import (
	"net/http"
	"strconv"
	"strings"

	"unironic/db/model"
)

const (
	MinVersion = 1
	MaxVersion = 115

	VersionHeader = "X-OpenStack-Ironic-API-Version"
)

func VersionText(minor int) string { return "1." + strconv.Itoa(minor) }

// negotiate settles the version and the media type.
func negotiate(r *Request) error {
	if strings.HasPrefix(r.path, "/unironic") || r.path == MetricsPath {
		r.Version = MaxVersion
		return nil
	}
	r.SetHeader("X-OpenStack-Ironic-API-Minimum-Version", VersionText(MinVersion))
	r.SetHeader("X-OpenStack-Ironic-API-Maximum-Version", VersionText(MaxVersion))
	asked := requestedVersion(r.HTTP.Header)
	major, minor, ok := parseVersion(asked)
	if !ok {
		return Refuse(http.StatusNotAcceptable, "The API version %q is not valid; its form is 1.N, or latest.",
			model.Brief(asked))
	}
	if major != 1 || minor < MinVersion || minor > MaxVersion {
		return Refuse(http.StatusNotAcceptable,
			"Version %d.%d was requested but is not supported. The supported version range is: [%s, %s].",
			major, minor, VersionText(MinVersion), VersionText(MaxVersion))
	}
	r.Version = minor
	r.SetHeader(VersionHeader, VersionText(minor))
	if !acceptsJSON(strings.Join(r.HTTP.Header.Values("Accept"), ",")) {
		return Refuse(http.StatusNotAcceptable, "The Accept header rules out application/json, the only type served.")
	}
	return nil
}

func requestedVersion(header http.Header) string {
	asked := header.Get(VersionHeader)
	for entry := range strings.SplitSeq(strings.Join(header.Values("OpenStack-API-Version"), ","), ",") {
		if words := strings.Fields(entry); len(words) == 2 && strings.EqualFold(words[0], "baremetal") {
			asked = words[1]
		}
	}
	if asked == "" {
		return VersionText(MinVersion)
	}
	return asked
}

func parseVersion(text string) (major, minor int, ok bool) {
	if strings.EqualFold(text, "latest") {
		return 1, MaxVersion, true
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

// RequireVersion refuses, with a 406, something that came with a later version.
func (r *Request) RequireVersion(minor int, what string) error {
	if r.Version < minor {
		return TooEarly(http.StatusNotAcceptable, what, minor)
	}
	return nil
}

// TooEarly refuses, with a status, something that came with a later version than the request names.
func TooEarly(status int, what string, minor int) error {
	return Refuse(status, "%s needs API version %s or later, named in the %s header.", what, VersionText(minor),
		VersionHeader)
}
