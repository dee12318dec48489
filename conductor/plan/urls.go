package plan

import (
	"net/url"
	"slices"
	"strings"
)

// IsHTTP is true for https too.
func IsHTTP(url string) bool {
	url = strings.ToLower(url)
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

func IsOCI(url string) bool { return strings.HasPrefix(strings.ToLower(url), "oci://") }

// SecretsIn returns the parts of a URL that may grant access. The agent quotes URLs in its errors.
func SecretsIn(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := parsed.User.Password()
	return slices.DeleteFunc([]string{parsed.User.String(), password, parsed.RawQuery}, func(part string) bool {
		return part == ""
	})
}
