package efi

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/pxetest"
)

const (
	debianShim      = "/usr/lib/shim/shimx64.efi.signed"
	debianGRUB      = "/usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed"
	debianPlainGRUB = "/usr/lib/grub/x86_64-efi/monolithic/gcdx64.efi"
)

func identify(content []byte) Program { return Identify(bytes.NewReader(content)) }

// Stored boot records pin this digest. If a new version of the library changes it, their ISOs cannot be rebuilt.
func TestTheSameLoadersAlwaysGiveTheSameImage(t *testing.T) {
	t.Parallel()
	image, err := BuildImage(map[string][]byte{"BOOTX64.EFI": []byte("shim"), "GRUBX64.EFI": []byte("GRUB")})
	require.NoError(t, err)
	assert.Equal(t, "edaafe1479d3946eba8a27feb1f759ce88925ba4f0119261729eb8ec59c9b6e7",
		fmt.Sprintf("%x", sha256.Sum256(image)))
}

func TestOtherProgramsReadAnImageOfAnySize(t *testing.T) {
	t.Parallel()
	for _, mebibytes := range []int{0, 1, 2, 3, 6, 7, 14, 15, 29} {
		grub := strings.Repeat("G", (mebibytes+1)*mebibyte-5)
		image, err := BuildImage(map[string][]byte{"BOOTAA64.EFI": []byte("shim"), "GRUBAA64.EFI": []byte(grub)})
		require.NoError(t, err, mebibytes)
		files := pxetest.ReadBootImage(t, image)
		assert.Equal(t, "shim", files["BOOTAA64.EFI"])
		assert.Equal(t, sha256.Sum256([]byte(grub)), sha256.Sum256([]byte(files["GRUBAA64.EFI"])))
	}
	_, err := BuildImage(map[string][]byte{"BOOTX64.EFI": make([]byte, maxImage)})
	assert.ErrorContains(t, err, "do not fit")
}

func TestDebiansLoadersAreRecognised(t *testing.T) {
	t.Parallel()
	shim, grub := identify(pxetest.Installed(t, debianShim)), identify(pxetest.Installed(t, debianGRUB))
	require.NotNil(t, shim.Authority)
	assert.Equal(t, "Debian Secure Boot CA", shim.Authority.Subject.CommonName)
	assert.Equal(t, []any{X86, false, false}, []any{grub.Arch, grub.Unsigned, grub.SignedOutside(shim.Authority)})
	assert.True(t, identify(pxetest.Program(X86, "CentOS Secure Boot CA")).SignedOutside(shim.Authority))
	assert.Equal(t, Program{Arch: X86, Unsigned: true}, identify(pxetest.Installed(t, debianPlainGRUB)))
}

func TestKernelsAreRecognisedWithoutAUEFIStub(t *testing.T) {
	t.Parallel()
	arm, x86 := make([]byte, 2048), make([]byte, 2048)
	copy(arm[0x38:], "ARMd")
	copy(x86[0x202:], "HdrS")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(arm)
	require.NoError(t, err)
	require.NoError(t, packer.Close())

	assert.Equal(t, Program{Arch: ARM}, identify(arm))
	assert.Equal(t, Program{Arch: ARM}, identify(packed.Bytes()))
	assert.Equal(t, Program{Arch: X86}, identify(x86))
	assert.Zero(t, identify(nil))
	assert.Zero(t, identify([]byte("<html>Not found</html>")))
}

func TestProgramsAreFoundInImagesThatOthersMade(t *testing.T) {
	t.Parallel()
	for bits, kibibytes := range map[string]string{"12": "6400", "16": "16384", "32": "34000"} {
		path := filepath.Join(t.TempDir(), "esp.img")
		pxetest.Run(t, "/sbin/mkfs.vfat", "-C", "-F", bits, path, kibibytes)
		pxetest.Run(t, "mmd", "-i", path, "::EFI", "::EFI/BOOT")
		pxetest.Run(t, "mcopy", "-i", path, debianShim, debianPlainGRUB, "::EFI/BOOT")
		image, err := os.ReadFile(path)
		require.NoError(t, err)
		programs := ProgramsIn(bytes.NewReader(image), int64(len(image)))
		require.Len(t, programs, 2, bits)
		assert.NotNil(t, programs[0].Authority)
		assert.Equal(t, Program{Arch: X86, Unsigned: true}, programs[1])
	}
}

func TestADamagedProgramIsNeverTakenForAnotherArchitecture(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	whole := pxetest.Program(ARM, "signature")
	for range 3000 {
		damaged := slices.Clone(whole[:1+random.IntN(len(whole))])
		for range 3 {
			damaged[random.IntN(min(len(damaged), 400))] = byte(random.Uint32())
		}
		require.NotEqual(t, X86, identify(damaged).Arch)
	}
}
