package pxe

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
)

func TestARecordKeepsItsStoredForm(t *testing.T) {
	t.Parallel()
	const pin = `{"url": "http://images.example/a", "size": 1, "sha256": "00"}`
	const stored = `{
		"secret": "s", "node": "n", "method": "iso", "uefi": true, "arch": "x86_64",
		"kernel": ` + pin + `, "ramdisk": ` + pin + `, "bootloader": ` + pin + `, "isolinux": ` + pin + `,
		"ldlinux": ` + pin + `, "iso": ` + pin + `, "image": ` + pin + `,
		"params": ["nofb"], "config_drive": "AQI=", "network_data": {"links": []},
		"origin_iso": "http://images.example/live.iso"
	}`
	record, err := DecodeRecord([]byte(stored))
	require.NoError(t, err)
	again, err := json.Marshal(record)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(again))

	_, err = DecodeRecord([]byte("{"))
	assert.ErrorContains(t, err, "boot record cannot be decoded")
}

func TestAddingAnImageKeepsTheFieldsOfANewerRelease(t *testing.T) {
	t.Parallel()
	stored, err := WithImage([]byte(`{"kernel":{"url":"k","signed":true},"shim":2}`), cache.Pin{URL: "i", Size: 1})
	require.NoError(t, err)
	assert.JSONEq(t, `{"image":{"url":"i","size":1,"sha256":""},"kernel":{"url":"k","signed":true},"shim":2}`,
		string(stored))
}

func TestTheISOIsOursUnlessItHasAnOrigin(t *testing.T) {
	t.Parallel()
	record := Record{Secret: "s"}
	assert.Equal(t, "http://boot.example/media/s/boot.iso", record.ISOURL("http://boot.example/"))
	record.UnderRedfish = true
	assert.Equal(t, "http://boot.example/redfish/media/s/boot.iso", record.ISOURL("http://boot.example/"))
	record.OriginISO = "http://images.example/live.iso"
	assert.Equal(t, record.OriginISO, record.ISOURL("http://boot.example/"))
}
