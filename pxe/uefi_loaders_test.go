package pxe

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
	"unironic/pxe/efi"
	"unironic/pxe/pxetest"
)

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

// hostWith has these files, each of which holds its own path. Its --loader-dir is /own.
func hostWith(t *testing.T, paths ...string) loaders {
	t.Helper()
	root := t.TempDir()
	for _, path := range paths {
		writeFile(t, root+path, []byte(path))
	}
	return loaders{dir: root + "/own", root: root}
}

func TestWhichShimAndGRUBAreTaken(t *testing.T) {
	t.Parallel()
	const (
		shim, plainShim = "/usr/lib/shim/shimx64.efi.signed", "/usr/lib/shim/shimx64.efi"
		cd              = "/usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed"
		network         = "/usr/lib/grub/x86_64-efi-signed/grubnetx64.efi.signed"
		plain           = "/usr/lib/grub/x86_64-efi/monolithic/gcdx64.efi"
		centos, fedora  = "/boot/efi/EFI/centos/", "/16.1-5/EFI/fedora/"
	)
	for name, test := range map[string]struct {
		arch   string
		builds []string
		others []string
		want   grubChain
	}{
		"signed before plain": {ArchX86, grubsForCD, []string{plain, plainShim, network}, grubChain{shim, cd}},
		"for the network":     {ArchX86, grubsForNetwork, []string{cd}, grubChain{shim, network}},
		"plain GRUB alone":    {ArchX86, grubsForCD, []string{shim}, grubChain{"", plain}},
		"no signed shim":      {ArchX86, grubsForCD, []string{plainShim}, grubChain{"", cd}},
		"one vendor's pair":   {ArchX86, grubsForCD, []string{cd}, grubChain{centos + "shimx64.efi", centos + "grubx64.efi"}},
		"newer Fedora": {ArchARM, grubsForNetwork, nil, grubChain{
			"/usr/lib/efi/shim" + fedora + "shimaa64.efi", "/usr/lib/efi/grub2" + fedora + "grubaa64.efi",
		}},
		"ours for the other architecture": {ArchARM, grubsForCD, []string{shim, cd}, grubChain{
			shippedLoaders + "/shimaa64.efi", shippedLoaders + "/gcdaa64.efi",
		}},
		"the folder first":   {ArchX86, grubsForCD, []string{shim, cd}, grubChain{"/own/shimx64.efi", "/own/grubx64.efi"}},
		"Ironic's names":     {ArchARM, grubsForNetwork, nil, grubChain{"/own/BOOTAA64.EFI", "/own/grubaa64.efi"}},
		"only GRUB, as boot": {ArchX86, grubsForNetwork, []string{shim, network}, grubChain{"", "/own/bootx64.efi"}},
		"only another shim":  {ArchX86, grubsForCD, []string{shim}, grubChain{"/own/shimx64.efi", cd}},
	} {
		paths := append([]string{test.want.first(), test.want.grub}, test.others...)
		host := hostWith(t, paths...)
		got, found := host.chain(uefiArchs[test.arch], test.builds)
		require.True(t, found, name)
		assert.Equal(t, test.want,
			grubChain{strings.TrimPrefix(got.shim, host.root), strings.TrimPrefix(got.grub, host.root)}, name)
	}
	_, err := hostWith(t, shim, cd).chainForCD(ArchARM)
	assert.ErrorContains(t, err, "grub-efi-arm64-signed, or put shimaa64.efi and grubaa64.efi in --loader-dir")
}

func TestAnotherHostBuildsTheSameBootImage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	shim, grub := pxetest.Program(ArchARM, "shim"), pxetest.Program(ArchARM, "GRUB")
	writeFile(t, r.config.LoaderDir+"/shimaa64.efi", shim)
	writeFile(t, r.config.LoaderDir+"/grubaa64.efi", grub)
	spec := r.spec(MethodISO)
	spec.Bootloader, spec.Arch = "", "arm64"
	record := r.boot(spec)

	files, _ := pxetest.ReadISO(t, []byte(r.get(record.ISOURL(r.url))))
	assert.Equal(t, map[string]string{"BOOTAA64.EFI": string(shim), "GRUBAA64.EFI": string(grub)},
		pxetest.ReadBootImage(t, []byte(files[isoESP])))
	assert.Equal(t, string(shim), r.get(r.url+"/bootaa64.efi"))
	assert.Equal(t, string(grub), r.get(r.url+"/"+testMAC+"//grubaa64.efi"))

	assert.False(t, r.preparer.BootImageDiffers(record))
	writeFile(t, r.config.LoaderDir+"/grubaa64.efi", pxetest.Program(ArchARM, "a newer GRUB"))
	assert.True(t, r.preparer.BootImageDiffers(record))
	assert.Equal(t, http.StatusOK, r.status(record.ISOURL(r.url)), "the cache has the image")
	r.config.Cache = r.newCache()
	assert.Equal(t, http.StatusBadGateway, r.status(record.ISOURL(r.serve(r.config))))
	assert.Contains(t, r.logged(), "the same version of the boot loaders")
}

func TestAnInstanceOutlivesItsCachedBootImageAndAnUpgradeOfGRUB(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := r.spec(MethodISO)
	spec.Bootloader, spec.Instance = "", true
	record := r.boot(spec)
	before := r.get(record.ISOURL(r.url))

	newer := pxetest.Program(ArchX86, "a newer GRUB")
	writeFile(t, r.config.LoaderDir+"/grubx64.efi", newer)
	r.config.Cache = r.newCache()
	address := record.ISOURL(r.serve(r.config))
	after := r.get(address)
	assert.Len(t, after, len(before))
	files, _ := pxetest.ReadISO(t, []byte(after))
	assert.Equal(t, string(newer), pxetest.ReadBootImage(t, []byte(files[isoESP]))["GRUBX64.EFI"])

	writeFile(t, r.config.LoaderDir+"/grubx64.efi", make([]byte, 1<<20))
	assert.Equal(t, http.StatusBadGateway, r.status(address), "a larger image would move the kernel")
}

// localFiles has a kernel and a UEFI boot image for each architecture, and a Preparer that may read them.
type localFiles struct {
	*Preparer

	url string
}

func newLocalFiles(t *testing.T, host loaders) localFiles {
	t.Helper()
	folder := t.TempDir()
	writeFile(t, folder+"/opaque", []byte("opaque"))
	both := map[string][]byte{}
	for arch, a := range uefiArchs {
		writeFile(t, folder+"/"+arch+".kernel", pxetest.Program(arch, "signed"))
		both[a.file("boot")] = pxetest.Program(arch, "")
		image, err := efi.BuildImage(map[string][]byte{a.file("boot"): pxetest.Program(arch, "")})
		require.NoError(t, err)
		writeFile(t, folder+"/"+arch+".img", image)
	}
	image, err := efi.BuildImage(both)
	require.NoError(t, err)
	writeFile(t, folder+"/both.img", image)
	files, err := cache.Open(cache.Config{Dir: t.TempDir(), FileRoots: []string{folder}})
	require.NoError(t, err)
	t.Cleanup(files.Close)
	return localFiles{&Preparer{cache: files, loaders: host}, "file://" + folder + "/"}
}

func (f localFiles) spec(method Method, arch, kernel, image string) Spec {
	spec := Spec{
		Node: "1be26c0b-03f2-4d2e-ae87-c02d7f33c123", Method: method, UEFI: true, Arch: arch,
		Kernel: f.url + kernel, Ramdisk: f.url + "opaque",
	}
	if image != "" {
		spec.Bootloader = f.url + image
	}
	return spec
}

func TestOnlyACertainMismatchOfArchitecturesIsRefused(t *testing.T) {
	t.Parallel()
	f := newLocalFiles(t, hostWith(t, "/own/grubx64.efi", "/own/grubaa64.efi"))
	for _, test := range []struct{ arch, kernel, image, says, boots string }{
		{"aarch64", "x86_64.kernel", "", "--deploy-kernel aarch64=URL", ""},
		{"ARM64", "opaque", "x86_64.img", "--bootloader aarch64=URL", ""},
		{"amd64", "aarch64.kernel", "x86_64.img", "is for aarch64, and the node's cpu_arch is x86_64", ""},
		{"", "aarch64.kernel", "x86_64.img", "is for x86_64, and the kernel is for aarch64", ""},
		{"aarch64", "aarch64.kernel", "both.img", "", ArchARM},
		{"aarch64", "opaque", "opaque", "", ArchARM},
		{"", "aarch64.kernel", "", "", ArchARM},
		{"", "opaque", "aarch64.img", "", ArchX86},
		{"i686", "x86_64.kernel", "", "", ArchX86},
		{"ppc64le", "opaque", "x86_64.img", "", "ppc64le"},
	} {
		record, err := f.Freeze(t.Context(), f.spec(MethodISO, test.arch, test.kernel, test.image))
		if test.says != "" {
			require.ErrorContains(t, err, test.says)
			continue
		}
		require.NoError(t, err, test)
		assert.Equal(t, test.boots, record.Arch, test)
	}

	instance := f.spec(MethodIPXE, ArchARM, "x86_64.kernel", "")
	instance.Instance = true
	_, err := f.Freeze(t.Context(), instance)
	require.ErrorContains(t, err, "set kernel and ramdisk in instance_info")

	writeFile(t, f.loaders.dir+"/grubaa64.efi", pxetest.Program(ArchX86, ""))
	_, err = f.Freeze(t.Context(), f.spec(MethodISO, ArchARM, "opaque", ""))
	assert.ErrorContains(t, err, "grubaa64.efi is for x86_64, not for aarch64")
}
