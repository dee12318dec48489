package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGRUBQuoting(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		`a=1   'b=$x;'`:    `a=1 b=$x;`,
		`a=$unset "b=\$c"`: `a= b=$c`,
		`a=1; halt`:        `a=1`,
		`a=#1 # comment`:   `a=#1`,
		"a=\\\n1 b=\\&":    `a=1 b=&`,
		`'a=b c' 'd="e"'`:  `"a=b c" d=\"e\"`,
	} {
		entry, err := parseGRUB("linux /k " + written + "\ninitrd /r")
		require.NoError(t, err, written)
		assert.Equal(t, menuEntry{"/k", "/r", want}, entry)
	}
	for _, written := range []string{"linux /k 'open", "linux /k a&b", "set timeout=0"} {
		_, err := parseGRUB(written)
		assert.Error(t, err, written)
	}
}

func TestSyslinuxBootsItsDefault(t *testing.T) {
	t.Parallel()
	entry, err := parseSyslinux("DEFAULT b\r\nlabel a\r\n kernel /a\r\nLABEL b\r\n KERNEL /b\r\n APPEND " +
		"initrd=/r x\r\n")
	require.NoError(t, err)
	assert.Equal(t, menuEntry{"/b", "/r", "initrd=/r x"}, entry)
}

func TestRandomFilesAndKernelLinesSurviveAnISO(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		files, want := map[string][]byte{}, map[string]string{}
		for i := range 1 + random.IntN(20) {
			name := strings.Repeat(fmt.Sprintf("d%d/", random.IntN(3)), random.IntN(3)) + fmt.Sprintf("f%d.bin", i)
			files[name] = synthetic(name, random.IntN(3*sectorSize))
			want[name] = string(files[name])
		}
		iso, err := openISO(memoryReader(writeISO("X", files, nil)))
		require.NoError(t, err)
		got, err := iso.readAll(maxConfigDrive)
		require.NoError(t, err)
		require.Equal(t, want, got)

		const awkward = "a=$;&|#{}<>"
		line := "k="
		for range random.IntN(20) {
			line += string(awkward[random.IntN(len(awkward))])
		}
		iso, err = openISO(memoryReader(bootableISO("X", line)))
		require.NoError(t, err)
		loaded, err := firmware{override: bootOverride{mode: UEFI}}.loadFromISO(iso)
		require.NoError(t, err)
		require.Equal(t, line, loaded.KernelLine)
	}
}

func TestRootDeviceHints(t *testing.T) {
	t.Parallel()
	disks := []Disk{
		{Name: "/dev/sda", SizeGiB: 900, Model: "Big Spinner", Rotational: true},
		{Name: "/dev/sdb", SizeGiB: 200, Serial: "S2"},
		{Name: "/dev/sdc", SizeGiB: 400, Serial: "S3"},
	}
	for properties, want := range map[string]int{
		`{}`: 1,
		`{"skip_block_devices": [{"serial": "s2"}]}`:               2,
		`{"root_device": {"size": 400}}`:                           2,
		`{"root_device": {"size": ">= 300", "rotational": false}}`: 2,
		`{"root_device": {"model": "<in> spin"}}`:                  0,
		`{"root_device": {"serial": "<or> S9 <or> S3"}}`:           2,
		`{"root_device": {"name": "s!= /dev/sda"}}`:                1,
		`{"root_device": {"serial": "S2", "size": 900}}`:           -1,
		`{"root_device": {"colour": "red"}}`:                       -1,
		`{"root_device": {"size": "large"}}`:                       -1,
	} {
		got, err := rootDisk(disks, object{"properties": decodeObject(strings.NewReader(properties))})
		if err != nil {
			got = -1
		}
		assert.Equal(t, want, got, properties)
	}
}

func TestChecksumFiles(t *testing.T) {
	t.Parallel()
	right, wrong := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for _, file := range []string{
		right + "\n",
		wrong + "  old-a.img\r\n" + right + " *a.img\r\n",
		"# a.img\nSHA256 (b.img) = " + wrong + "\nSHA256 (a.img) = " + right,
	} {
		got, err := findDigest(file, "http://images.example/dir/a.img?x=1")
		assert.NoError(t, err)
		assert.Equal(t, right, got)
	}
}

func FuzzISO(f *testing.F) {
	const unused = firstDescriptor * sectorSize
	f.Add(writeISO("X", map[string][]byte{"boot/grub/grub.cfg": []byte("linux /k\ninitrd /k"), "k": {1}},
		map[byte]string{platformEFI: "k"})[unused:])
	f.Fuzz(func(t *testing.T, tail []byte) {
		iso, err := openISO(memoryReader(append(make([]byte, unused), tail...)))
		if err != nil {
			return
		}
		_, _ = iso.readAll(1 << 20)
		if loaded, err := (firmware{override: bootOverride{mode: UEFI}}).loadFromISO(iso); err == nil {
			assert.Len(t, loaded.KernelSHA256, 64)
		}
	})
}

func FuzzTextParsers(f *testing.F) {
	for _, seed := range []string{"linux /k \"a\\", "linux '/k' ${a} # b\ninitrd /r", "label a\nkernel k",
		"<or> a <or>", "\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (menuEntry, error){parseGRUB, parseSyslinux} {
			if entry, err := parse(text); err == nil {
				assert.NotEmpty(t, entry.kernel)
			}
		}
		_, operands := splitHint(text)
		assert.NotEmpty(t, operands)
		if digest, err := findDigest(text, "a"); err == nil {
			assert.Contains(t, hashByDigits, len(digest))
		}
	})
}
