package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMaskHidesSecretsAndCopiesTheRest(t *testing.T) {
	t.Parallel()
	given := Object{
		"IPMI_Password": "x", "image_url": "http://192.0.2.1/i", "configdrive": Object{"user_data": "x"},
		"tokens": Object{"kind": "kept"}, "list": []any{Object{"secret": "x"}}, "username": "kept",
	}
	original := CloneObject(given)
	assert.Equal(t, Object{
		"IPMI_Password": Masked, "image_url": Masked, "configdrive": Masked,
		"tokens": Object{"kind": "kept"}, "list": []any{Object{"secret": Masked}}, "username": "kept",
	}, Mask(given))
	assert.Equal(t, original, given)
}

func TestMaskHidesSecretsInText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"quiet rootpassword=x ro":          "quiet rootpassword=****** ro",
		`{"Password": "a b", "user": "u"}`: `{"Password": "******", "user": "u"}`,
		"tool --token x --verbose":         "tool --token ****** --verbose",
		"<secret>x</secret>":               "<secret>******</secret>",
		"https://u:p@ss@192.0.2.1:8/a@b":   "https://u:******@192.0.2.1:8/a@b",
		"oci://192.0.2.1:5000/i@sha256:00": "oci://192.0.2.1:5000/i@sha256:00",
		"the password is not here":         "the password is not here",
	} {
		assert.Equal(t, want, Mask(Object{"text": text})["text"])
	}
}
