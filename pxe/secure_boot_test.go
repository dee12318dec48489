package pxe

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/pxetest"
)

func TestProxyDHCPNamesShimOnlyWhereIPXECannotRun(t *testing.T) {
	t.Parallel()
	host := hostWith(t, "/own/shimx64.efi", "/own/grubx64.efi", "/own/grubaa64.efi")
	writeFile(t, host.dir+"/snponly.efi", pxetest.Program(ArchX86, ""))
	plain, secure := Record{Method: MethodPXE}, Record{Method: MethodPXE, SecureBoot: true}
	x86, arm := Firmware{UEFI: true, Arch: ArchX86}, Firmware{UEFI: true, Arch: ArchARM}

	assert.Equal(t, "snponly.efi", host.forProxy(plain, x86))
	assert.Equal(t, "bootx64.efi", host.forProxy(secure, x86))
	assert.Equal(t, "netboot.iso", host.forProxy(secure, Firmware{UEFI: true, Arch: ArchX86, HTTP: true}))
	assert.Equal(t, "snponly.efi", host.forProxy(Record{Method: MethodIPXE, SecureBoot: true}, x86))
	assert.Equal(t, "bootaa64.efi", host.forProxy(plain, arm), "there is no iPXE for it")
	assert.Empty(t, host.forProxy(plain, Firmware{UEFI: true, Arch: ArchARM, RunsIPXE: true}))

	writeFile(t, host.dir+"/snponly.efi", pxetest.Program(ArchX86, "the site's own key"))
	assert.Equal(t, "snponly.efi", host.forProxy(secure, x86))
}

func TestHTTPBootGetsANetworkBootAsOneISO(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	address := r.url + "/" + testMAC + "/netboot.iso"
	r.boot(r.spec(MethodPXE, "mine=1"))
	answer := r.request(http.MethodGet, address, "")
	assert.Equal(t, "application/vnd.efi-iso", answer.header.Get("Content-Type"))
	files, _ := pxetest.ReadISO(t, []byte(answer.body))
	assert.Regexp(t, `linux /vmlinuz .*BOOTIF=01-`+testMAC+`.*mine=1`, files["boot/grub/grub.cfg"])
	assert.Equal(t, originFiles["/kernel"], files[isoKernel])
	assert.Equal(t, loaderContent("grubx64.efi"), pxetest.ReadBootImage(t, []byte(files[isoESP]))["GRUBX64.EFI"])
	assert.Equal(t, []Milestone{MilestoneISORead}, r.records.milestones())

	r.boot(r.spec(MethodISO, "ipa-agent-token=hunter2"))
	assert.Equal(t, http.StatusNotFound, r.status(address), "anyone can guess this path")
}

func TestFetchingAnUnsignedLoaderUnderSecureBootIsAMilestone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	writeFile(t, r.config.LoaderDir+"/snponly.efi", pxetest.Program(ArchX86, ""))
	spec := r.spec(MethodIPXE)
	for _, spec.SecureBoot = range []bool{false, true} {
		r.boot(spec)
		r.get(r.url + "/" + testMAC + "/snponly.efi")
	}
	assert.Equal(t, []Milestone{MilestoneLoader, MilestoneLoader, MilestoneUnsignedLoader}, r.records.milestones())
}

func TestWhatSecureBootWillRefuseIsNamed(t *testing.T) {
	t.Parallel()
	host := hostWith(t)
	writeFile(t, host.dir+"/shimx64.efi", pxetest.Installed(t, "/usr/lib/shim/shimx64.efi.signed"))
	writeFile(t, host.dir+"/grubx64.efi", pxetest.Program(ArchX86, "signed"))
	writeFile(t, host.dir+"/snponly.efi", pxetest.Program(ArchX86, ""))
	writeFile(t, host.dir+"/grubaa64.efi", pxetest.Program(ArchARM, ""))
	f := newLocalFiles(t, host)
	folder := strings.TrimPrefix(f.url, "file://")
	writeFile(t, folder+"debian", pxetest.Installed(t, "/usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed"))
	writeFile(t, folder+"unsigned", pxetest.Program(ArchX86, ""))
	for _, test := range []struct {
		method              Method
		kernel, image, says string
	}{
		{MethodISO, "debian", "", ""},
		{MethodPXE, "debian", "", ""},
		{MethodISO, "opaque", "opaque", ""},
		{MethodISO, "x86_64.kernel", "", `is not signed by "Debian Secure Boot CA"`},
		{MethodPXE, "x86_64.kernel", "", `is not signed by "Debian Secure Boot CA"`},
		{MethodISO, "unsigned", "", "/unsigned is not signed."},
		{MethodISO, "debian", "x86_64.img", "x86_64.img is not signed"},
		{MethodIPXE, "debian", "", "iPXE is not signed"},
		{MethodPXE, "aarch64.kernel", "", "GRUB is not signed: install the packages shim-signed and grub-efi-arm64-signed"},
	} {
		spec := f.spec(test.method, "", test.kernel, test.image)
		spec.SecureBoot = true
		record, err := f.Freeze(t.Context(), spec)
		require.NoError(t, err)
		if obstacles := f.SecureBootObstacles(t.Context(), record); test.says == "" {
			assert.Empty(t, obstacles, test)
		} else if assert.Len(t, obstacles, 1, test) {
			assert.Contains(t, obstacles[0], test.says)
		}
		record.SecureBoot = false
		assert.Empty(t, f.SecureBootObstacles(t.Context(), record))
	}
}

func TestFirmwareOfAnotherArchitectureIsARefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record, progress := r.boot(r.spec(MethodIPXE)), NewProgress(r.records, r.config.Log)
	assert.False(t, progress.WrongArch(t.Context(), record, Firmware{Arch: ArchARM}), "the kernel was not recognised")
	record.KernelArch = ArchX86
	assert.False(t, progress.WrongArch(t.Context(), record, Firmware{Arch: ArchX86}))
	assert.True(t, progress.WrongArch(t.Context(), record, Firmware{Arch: ArchARM}))
	assert.Contains(t, r.records.byMAC[testMAC].Refused[fileKernel], "set the node's cpu_arch to aarch64")
}
