package ipmi

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheServicesCipherSuiteFillsAGap(t *testing.T) {
	t.Parallel()
	const key = "ipmi_cipher_suite"
	silent := map[string]any{key: ""}
	assert.Equal(t, "3", WithCipherSuite(silent, "3")[key])
	assert.Empty(t, silent[key], "the node is not changed")
	assert.Equal(t, 17, WithCipherSuite(map[string]any{key: 17}, "3")[key])
	assert.Nil(t, WithCipherSuite(map[string]any{"ipmi_protocol_version": json.Number("1.5")}, "3")[key])
}
