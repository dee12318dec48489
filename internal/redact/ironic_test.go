package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAsIronicHidesSecretsAndCopiesTheRest(t *testing.T) {
	t.Parallel()
	given := object{
		"IPMI_Password": "x", "image_url": "http://192.0.2.1/i", "configdrive": object{"user_data": "x"},
		"tokens": object{"kind": "kept"}, "list": []any{object{"secret": "x"}}, "username": "kept",
	}
	assert.Equal(t, object{
		"IPMI_Password": Mask, "image_url": Mask, "configdrive": Mask,
		"tokens": object{"kind": "kept"}, "list": []any{object{"secret": Mask}}, "username": "kept",
	}, AsIronic(given))
	assert.Equal(t, "x", given["IPMI_Password"])
}

func TestAsIronicHidesSecretsInText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"quiet rootpassword=x ro":          "quiet rootpassword=****** ro",
		`{"Password": "a b", "user": "u"}`: `{"Password": "******", "user": "u"}`,
		"tool --token x --verbose":         "tool --token ****** --verbose",
		"<secret>x</secret>":               "<secret>******</secret>",
		"https://u:p@ss@192.0.2.1:8/a@b":   "https://u:p@ss@192.0.2.1:8/a@b",
		"oci://192.0.2.1:5000/i@sha256:00": "oci://192.0.2.1:5000/i@sha256:00",
		"the password is not here":         "the password is not here",
	} {
		assert.Equal(t, want, AsIronic(object{"text": text})["text"])
	}
}
