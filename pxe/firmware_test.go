package pxe

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirmwareFileNameKeepsTheKindAndNoSecret(t *testing.T) {
	for origin, want := range map[string]string{
		"https://user:pw@host/a/BIOS_1.2.EXE?sig=secret#part": "BIOS_1.2.EXE",
		"file:///srv/ilo5%20v3.fwpkg":                         "ilo5_v3.fwpkg",
		"http://host/a%22%0D%0A.bin":                          "a___.bin",
		"http://host/":                                        "firmware.bin",
		"http://host/..":                                      "firmware.bin",
		"http://host/%zz":                                     "firmware.bin",
	} {
		assert.Equal(t, want, FirmwareFileName(origin))
	}
}
