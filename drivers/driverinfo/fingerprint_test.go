package driverinfo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFingerprintIsReadAsPeopleCopyIt(t *testing.T) {
	const (
		public      = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIC1Ltfy9Ie369bfWBQ0fmXlHJIapD5+1rS6l8rlNzZeK"
		fingerprint = "SHA256:yZNLULoQsSuZVG0OoI0xYYDbAhnGcdm5FdtIS8gJifU"
	)
	digits := strings.TrimPrefix(fingerprint, "SHA256:")
	for _, given := range []string{
		fingerprint, digits, "\ufeff sha256:" + digits + "=\r\n", `"` + fingerprint + `"`, "SHA256: " + digits,
		"256 " + fingerprint + " bmc.example (ED25519)", "ED25519 key fingerprint is " + fingerprint + ".",
		public, "[192.0.2.1]:2200 " + public + " comment",
	} {
		info := NewReader(map[string]any{"key": given})
		assert.Equal(t, fingerprint, info.Fingerprint("key"), given)
		assert.NoError(t, info.Err())
	}
	for _, given := range []any{fingerprint[:40], "MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48", true} {
		info := NewReader(map[string]any{"key": given})
		assert.Empty(t, info.Fingerprint("key"))
		assert.ErrorContains(t, info.Err(), "driver_info key must be a SHA256 fingerprint")
	}
}
