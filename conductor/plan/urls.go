package plan

import (
	"strings"
)

// IsHTTP is true for https too.
func IsHTTP(url string) bool {
	url = strings.ToLower(url)
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

func IsOCI(url string) bool { return strings.HasPrefix(strings.ToLower(url), "oci://") }
