package pxetest

import (
	"debug/pe"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Program is the headers of a UEFI program for "x86_64" or "aarch64", and then its signature, which may be empty.
// It stands for a loader or a kernel, and cannot run.
func Program(arch, signature string) []byte {
	const headers = 1024
	machine := map[string]uint16{"x86_64": pe.IMAGE_FILE_MACHINE_AMD64, "aarch64": pe.IMAGE_FILE_MACHINE_ARM64}[arch]
	optional := pe.OptionalHeader64{Magic: 0x20b, NumberOfRvaAndSizes: 16}
	optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY] = pe.DataDirectory{
		VirtualAddress: headers, Size: uint32(len(signature)),
	}
	program := make([]byte, headers)
	copy(program, "MZ")
	program[0x3c] = 0x40
	copy(program[0x40:], "PE\x00\x00")
	_, _ = binary.Encode(program[0x44:], binary.LittleEndian, struct { // They have fixed sizes, and fit.
		pe.FileHeader
		pe.OptionalHeader64
	}{pe.FileHeader{Machine: machine, SizeOfOptionalHeader: uint16(binary.Size(optional))}, optional})
	return append(program, signature...)
}

// Installed reads a file of one of Debian's packages.
func Installed(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		Lacking(t, path)
	}
	return content
}

// ReadBootImage has dosfstools check a UEFI boot image, and mtools unpack it. It returns the files in EFI/BOOT.
func ReadBootImage(t *testing.T, image []byte) map[string]string {
	t.Helper()
	path, folder := filepath.Join(t.TempDir(), "esp.img"), t.TempDir()
	require.NoError(t, os.WriteFile(path, image, 0o600))
	Run(t, "/sbin/fsck.vfat", "-n", path)
	Run(t, "mcopy", "-i", path, "::EFI/BOOT/*", folder)
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = string(Installed(t, filepath.Join(folder, entry.Name())))
	}
	return files
}
