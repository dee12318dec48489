package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/pxe/pxetest"
)

// awaitBootValidation waits until the reason against the boot interface has these words, or with none is gone.
func (h *host) awaitBootValidation(words string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		var results map[string]struct {
			Result bool   `json:"result"`
			Reason string `json:"reason"`
		}
		h.insist(200, "GET", h.path("/validate"), nil).into(&results)
		boot := results["boot"]
		return await.Check(boot.Result == (words == "") && strings.Contains(boot.Reason, words), "boot is %+v", boot)
	})
}

// withoutBootImage drops --bootloader from a new site's flags.
func (s *site) withoutBootImage() *site {
	at := slices.Index(s.flags, "--bootloader")
	s.flags = slices.Delete(s.flags, at, at+2)
	return s
}

func TestADefaultKernelThatIsLateIsReportedUntilItIsThere(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	kernel := filepath.Join(folder, "ipa.kernel")
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	conductor := s.conductor("c", "--file-root", folder, "--deploy-kernel", "file://"+kernel,
		"--deploy-ramdisk", s.images.Ramdisk.URL+".late").start()
	conductor.awaitOutput("a default boot file is missing")
	h := s.availableHost(sim.MachineConfig{})
	h.useDisk()
	h.awaitBootValidation("--deploy-kernel: fetch file://" + kernel + ": no such file")
	assert.Contains(t, h.refused("active"), "ipa.kernel")

	require.NoError(t, os.WriteFile(kernel, pxetest.Program("x86_64", ""), 0o600))
	h.awaitBootValidation("404 Not Found")
	ramdisk := s.rack.Publish(s.images.Ramdisk.Name+".late", []byte("a ramdisk"))
	h.awaitBootValidation("")
	await.Until(t, func() error { return await.Check(s.rack.Downloads(ramdisk) > 0, "it was not fetched ahead") })
	h.set(object{"/properties/cpu_arch": "arm64"})
	h.awaitBootValidation("--deploy-kernel aarch64=URL")
	assert.Contains(t, h.refused("active"), "is for x86_64")
	assert.Zero(t, h.Snapshot().Boots)

	require.NoError(t, os.WriteFile(kernel, pxetest.Program("aarch64", "signed"), 0o600))
	h.awaitBootValidation("")
	h.run("active", "active")
}

func TestAUEFIBootImageIsBuiltForEachArchitecture(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--loader-dir", folder, "--file-root", folder).withoutBootImage()
	s.serve().start()
	s.availableHost(sim.MachineConfig{}).deployDisk()
	s.rack.SetDHCP(sim.DHCP{HTTPLoader: "http://" + s.bootAddress + "/{mac}/netboot.iso"})
	s.networkHost("http", sim.MachineConfig{}).run("provide", "available")

	arm := s.availableHost(sim.MachineConfig{SecureBoot: true, BootMode: sim.UEFI})
	arm.useDisk()
	arm.set(object{"/properties/cpu_arch": "aarch64", "/driver_info/bootloader": "file://" + folder + "/esp.img"})
	arm.awaitBootValidation("esp.img: no such file")
	arm.set(object{"/driver_info/bootloader": ""})
	grub := filepath.Join(folder, "grubaa64.efi")
	require.NoError(t, os.WriteFile(grub, pxetest.Program("x86_64", ""), 0o600))
	arm.awaitBootValidation("grubaa64.efi is for x86_64, not for aarch64")

	require.NoError(t, os.WriteFile(grub, pxetest.Program("aarch64", ""), 0o600))
	arm.awaitBootValidation("")
	arm.run("active", "active")
	assert.Contains(t, arm.lastEvent("secure_boot_may_refuse"), "GRUB is not signed")
}
