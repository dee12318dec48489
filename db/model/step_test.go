package model

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStepArgumentsKeepTheirStoredForm(t *testing.T) {
	t.Parallel()
	exact := &RequestedStep{Name: "tune", Args: Object{"n": json.Number("12345678901234567890")}}
	for stored, step := range map[string]Step{
		`{"name":"eject_media","choice":"cdrom"}`:                    {Name: "eject_media", Media: "cdrom"},
		`{"name":"attach_media","choice":"disk","url":"u"}`:          {Name: "attach_media", Media: "disk", URL: "u"},
		`{"name":"set_boot_mode","choice":"uefi"}`:                   {Name: "set_boot_mode", BootMode: "uefi"},
		`{"name":"update_firmware","choice":"nic:1"}`:                {Name: "update_firmware", Component: "nic:1"},
		`{"name":"reset_secure_boot_keys","choice":"DeleteAllKeys"}`: {Name: "reset_secure_boot_keys", KeyReset: "DeleteAllKeys"},
		`{"name":"enable_secure_boot","choice":"required"}`:          {Name: "enable_secure_boot", Required: true},
		`{"name":"disable_secure_boot"}`:                             {Name: "disable_secure_boot"},
		`{"name":"create_volumes","choice":"2"}`:                     {Name: "create_volumes", MissingVolumes: 2},

		`{"name":"x","task":{"interface":"","step":"tune","priority":0,"args":{"n":12345678901234567890}}}`: {Name: "x", Requested: exact},
	} {
		var read Step
		require.NoError(t, json.Unmarshal([]byte(stored), &read))
		assert.Equal(t, step, read)
		written, err := json.Marshal(step)
		require.NoError(t, err)
		assert.JSONEq(t, stored, string(written))
	}
}
