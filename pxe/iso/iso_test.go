package iso_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/iso"
	"unironic/pxe/pxetest"
)

func render(t *testing.T, volume iso.Volume) []byte {
	t.Helper()
	image, err := iso.New(volume)
	require.NoError(t, err)
	content, err := io.ReadAll(io.NewSectionReader(image, 0, image.Size()))
	require.NoError(t, err)
	return content
}

func noise(random *rand.Rand, size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	return content
}

func TestXorrisoReadsRandomTrees(t *testing.T) {
	t.Parallel()
	folders := []string{"", "", "a/", "A/", "a/b/c/d/", "EFI/BOOT/", "with space/"}
	names := []string{"vmlinuz%d", "a-very-long-name-that-iso-9660-cannot-hold-%d.tar.gz", ".hidden%d", "Mixed%d.cfg"}
	sizes := []int{0, 1, iso.SectorSize - 1, iso.SectorSize, iso.SectorSize + 1, 9000}
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		volume, want := iso.Volume{Label: "config-2", Publisher: "the publisher"}, map[string]string{}
		for i := range 1 + seed*40 {
			path := folders[random.IntN(len(folders))] + fmt.Sprintf(names[random.IntN(len(names))], i)
			content := noise(random, sizes[random.IntN(len(sizes))])
			volume.Files, want[path] = append(volume.Files, iso.Bytes(path, content)), string(content)
		}
		files, report := pxetest.ReadISO(t, render(t, volume))
		assert.Equal(t, want, files, "seed %d", seed)
		assert.Regexp(t, `Volume Id\s*: config-2`, report)
		assert.Regexp(t, `Publisher Id\s*: the publisher`, report)
	}
}

func TestAnyRangeReadsAsTheWholeDoes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	second := noise(random, 5000)
	volume := iso.Volume{
		Files: []iso.File{iso.Bytes("a", noise(random, 3000)), iso.Bytes("empty", nil), iso.Bytes("b", second)},
	}
	whole := render(t, volume)
	image, err := iso.New(volume)
	require.NoError(t, err)
	require.NoError(t, iotest.TestReader(io.NewSectionReader(image, 0, image.Size()), whole))
	assert.Equal(t, second, whole[image.End("b")-5000:image.End("b")])
	for range 500 {
		offset, part := random.IntN(int(image.End("b"))), noise(random, random.IntN(9000))
		_, err := image.ReadAt(part, int64(offset))
		require.NoError(t, err)
		require.Equal(t, whole[offset:offset+len(part)], part)
	}
}

func TestBootEntries(t *testing.T) {
	t.Parallel()
	loader := noise(rand.New(rand.NewPCG(5, 6)), 5000)
	volume := iso.Volume{
		Files: []iso.File{iso.Bytes("boot/loader", loader)}, Boot: &iso.Boot{Path: "boot/loader", UEFI: true},
	}
	files, report := pxetest.ReadISO(t, render(t, volume))
	assert.Regexp(t, `boot img :\s+1\s+UEFI\s+y\s+none\s+0x0000\s+0x00\s+10\s`, report)
	assert.Regexp(t, `img path :\s+1\s+/boot/loader`, report)
	assert.Equal(t, string(loader), files["boot/loader"])

	volume.Boot.UEFI = false
	files, report = pxetest.ReadISO(t, render(t, volume))
	assert.Regexp(t, `boot img :\s+1\s+BIOS\s+y\s+none\s+0x0000\s+0x00\s+4\s`, report)
	assert.Contains(t, report, "boot-info-table")
	patched := []byte(files["boot/loader"])
	assert.Equal(t, loader[64:], patched[64:])
	assert.EqualValues(t, len(loader), binary.LittleEndian.Uint32(patched[16:]))
}

func TestAShortFileIsAnErrorNotZeros(t *testing.T) {
	t.Parallel()
	image, err := iso.New(iso.Volume{
		Files: []iso.File{{Path: "kernel", Size: 100, Content: strings.NewReader("short")}},
	})
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, io.NewSectionReader(image, 0, image.Size()))
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestImpossibleVolumesAreRefused(t *testing.T) {
	t.Parallel()
	for says, volume := range map[string]iso.Volume{
		"under 4 GiB":        {Files: []iso.File{{Path: "big", Size: 1 << 32}}},
		"invalid":            {Files: []iso.File{{Path: "../a"}}},
		"already exists":     {Files: []iso.File{{Path: "a"}, {Path: "a/b"}}},
		"at most 100":        {Files: []iso.File{{Path: strings.Repeat("a", 101)}}},
		"not among":          {Boot: &iso.Boot{Path: "missing"}},
		"a BIOS boot loader": {Files: []iso.File{iso.Bytes("a", []byte("tiny"))}, Boot: &iso.Boot{Path: "a"}},
	} {
		_, err := iso.New(volume)
		assert.ErrorContains(t, err, says)
	}
}
