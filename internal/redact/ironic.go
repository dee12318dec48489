package redact

import (
	"regexp"
	"strings"
)

// The stored fingerprints of imported nodes depend on what this file hides. New secrets go in names.go and shapes.go.

// ironicWords mark a key as holding a secret, wherever in the key they stand.
var ironicWords = []string{
	"password", "secret", "token", "configdrive", "passphrase", "private_key", "encrypted_key", "sslkey", "kg_key",
	"adminpass", "admin_pass", "new_pass", "sys_pswd", "cephclusterfsid", "cephclientkey", "cephadminkey",
	"cephmdskey", "cephmanilaclientkey", "cephmonkey", "cephrgwkey", "octaviaheartbeatkey", "rabbitcookie",
	"pacemakerremoteauthkey", "designaterndckey", "heatauthencryptionkey", "keystonecredential",
	"barbicansimplecryptokek", "fernetkey", "snmp_auth_key", "snmp_priv_key",
}

var (
	ironicWordSet = newWordSet(ironicWords...)
	ironicWord    = `(?i)(?:` + strings.Join(ironicWords, "|") + `)[0-9]*`
	// Each pattern captures what comes before a secret, and what comes after it.
	ironicPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(` + ironicWord + `["']?\s*[=:]\s*")[^"]*(")`),
		regexp.MustCompile(`(` + ironicWord + `["']?\s*[=:]\s*')[^']*(')`),
		regexp.MustCompile(`(` + ironicWord + `\s+["'])[^"']*(["'])`),
		regexp.MustCompile(`(` + ironicWord + `\s*=\s*)[^\s"']+()`),
		regexp.MustCompile(`(--` + ironicWord + `\s+)[^\s"'=]+()`),
		regexp.MustCompile(`(<` + ironicWord + `>)[^<]*(</)`),
	}
)

// AsIronic returns a deep copy, which is never nil, without the secrets that Ironic hides. Unlike Ironic, it also looks
// inside lists. It leaves URLs as they are: metal3's operator deploys again for as long as one differs from its own.
func AsIronic(object map[string]any) map[string]any {
	shown := make(map[string]any, len(object))
	name, _ := object["name"].(string)
	for key, value := range object {
		_, nested := value.(map[string]any)
		switch {
		// A config drive given as an object is a secret as a whole.
		case hasIronicWord(key) && (!nested || key == "configdrive"):
			shown[key] = Mask
		// A BIOS setting is {"name": ..., "value": ...}, so its name tells whether it is a secret.
		case key == "value" && hasIronicWord(name):
			shown[key] = Mask
		case key == "image_url" && value != nil && value != "":
			shown[key] = Mask
		default:
			shown[key] = valueAsIronic(value)
		}
	}
	return shown
}

func valueAsIronic(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return AsIronic(value)
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			shown[i] = valueAsIronic(item)
		}
		return shown
	case string:
		if hasIronicWord(value) { // Without this test, the patterns would at least double the CPU time of a node's GET.
			for _, pattern := range ironicPatterns {
				value = pattern.ReplaceAllString(value, "${1}"+Mask+"${2}")
			}
		}
		return value
	default:
		return value
	}
}

func hasIronicWord(text string) bool { return ironicWordSet.foundIn(strings.ToLower(text)) }
