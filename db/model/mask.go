package model

import (
	"regexp"
	"slices"
	"strings"
)

// secretWords mark a key as holding a secret, wherever in the key they stand.
var secretWords = []string{
	"password", "secret", "token", "configdrive", "passphrase", "private_key", "encrypted_key", "sslkey", "kg_key",
	"adminpass", "admin_pass", "new_pass", "sys_pswd", "cephclusterfsid", "cephclientkey", "cephadminkey",
	"cephmdskey", "cephmanilaclientkey", "cephmonkey", "cephrgwkey", "octaviaheartbeatkey", "rabbitcookie",
	"pacemakerremoteauthkey", "designaterndckey", "heatauthencryptionkey", "keystonecredential",
	"barbicansimplecryptokek", "fernetkey", "snmp_auth_key", "snmp_priv_key",
}

var (
	secretWord = `(?i)(?:` + strings.Join(secretWords, "|") + `)[0-9]*`
	// Each pattern captures what comes before a secret, and what comes after it.
	secretsInText = []*regexp.Regexp{
		regexp.MustCompile(`(` + secretWord + `["']?\s*[=:]\s*")[^"]*(")`),
		regexp.MustCompile(`(` + secretWord + `["']?\s*[=:]\s*')[^']*(')`),
		regexp.MustCompile(`(` + secretWord + `\s+["'])[^"']*(["'])`),
		regexp.MustCompile(`(` + secretWord + `\s*=\s*)[^\s"']+()`),
		regexp.MustCompile(`(--` + secretWord + `\s+)[^\s"'=]+()`),
		regexp.MustCompile(`(<` + secretWord + `>)[^<]*(</)`),
	}
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]*(@)`)
)

// Mask returns a deep copy without secrets, which is never nil. Beyond Ironic's rules, it looks
// inside lists and hides the password in a URL.
func Mask(object Object) Object {
	masked := make(Object, len(object))
	for key, value := range object {
		_, nested := value.(Object)
		switch {
		// A config drive given as an object is a secret as a whole.
		case namesSecret(key) && (!nested || key == "configdrive"):
			masked[key] = Masked
		// A BIOS setting is {"name": ..., "value": ...}, so its name tells whether it is a secret.
		case key == "value" && namesSecret(Text(object, "name")):
			masked[key] = Masked
		case key == "image_url" && value != nil && value != "":
			masked[key] = Masked
		default:
			masked[key] = maskValue(value)
		}
	}
	return masked
}

func maskValue(value any) any {
	switch value := value.(type) {
	case Object:
		return Mask(value)
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = maskValue(item)
		}
		return masked
	case string:
		return MaskText(value)
	default:
		return value
	}
}

// MaskText hides the password of each URL in text, and each value that follows a word such as "password".
func MaskText(text string) string {
	const keepAround = "${1}" + Masked + "${2}"
	if strings.Contains(text, "@") {
		text = urlPassword.ReplaceAllString(text, keepAround)
	}
	if namesSecret(text) { // Without this test, the patterns would at least double the CPU time of a node's GET.
		for _, pattern := range secretsInText {
			text = pattern.ReplaceAllString(text, keepAround)
		}
	}
	return text
}

func namesSecret(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(text, word) })
}
