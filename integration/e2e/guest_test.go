//go:build e2e || sushy

package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	guestMAC = "52:54:00:e2:e0:01"

	bmcUser, bmcPassword = "admin", "e2e-password"

	// Redfish's names.
	uefi, legacy      = "UEFI", "Legacy"
	fromCD, fromDisk  = "Cd", "Hdd"
	fromPXE, fromHTTP = "Pxe", "UefiHttp"
	anywhere          = "None"
)

type override struct {
	Target   string `json:"BootSourceOverrideTarget"`
	Duration string `json:"BootSourceOverrideEnabled"`
	Mode     string `json:"BootSourceOverrideMode"`
}

// console is the log of a guest's serial port.
type console struct{ *os.File }

func newConsole(t *testing.T) console {
	t.Helper()
	return console{createLog(t, "serial.log")}
}

// awaitReport returns what a test image's init prints after "e2e: " and prefix.
func (c console) awaitReport(t *testing.T, prefix string) string {
	t.Helper()
	report := regexp.MustCompile("e2e: " + regexp.QuoteMeta(prefix) + "(.*) :end")
	require.Eventually(t, func() bool { return report.MatchString(readLog(c.Name())) },
		bootPatience, tick, "the serial console never showed %q", report)
	return report.FindStringSubmatch(readLog(c.Name()))[1]
}
