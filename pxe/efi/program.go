// Package efi builds UEFI boot images, and tells what a loader, a kernel or such an image is made for.
//
// A UEFI boot image is the small FAT file system from which firmware starts a CD. Bytes that are not recognised are
// never an error here: they only say nothing.
package efi

import (
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"debug/pe"
	"encoding/binary"
	"io"
)

// The architectures, as a node's cpu_arch names them.
const (
	X86 = "x86_64"
	ARM = "aarch64"
)

// maxCertificates bounds what is read of a program's signatures, and of shim's keys.
const maxCertificates = 64 << 10

// Program is what a loader or a kernel says about itself. The zero value says nothing.
type Program struct {
	// Arch is X86, ARM or "".
	Arch string
	// Unsigned is true of a UEFI program that has no signature.
	Unsigned bool
	// Authority is the certificate that is built into a shim, which starts the programs that are signed under it.
	Authority *x509.Certificate

	signatures []byte
}

// SignedOutside reports whether the program has signatures, and none of them names the authority.
func (p Program) SignedOutside(authority *x509.Certificate) bool {
	return len(p.signatures) > 0 && !bytes.Contains(p.signatures, authority.RawSubject)
}

// Identify reads a UEFI program, or a Linux kernel with or without a UEFI stub.
func Identify(file io.ReaderAt) Program {
	if program := identifyPE(file); program.Arch != "" {
		return program
	}
	head := make([]byte, 1024)
	if unpacked, err := gzip.NewReader(io.NewSectionReader(file, 0, 1<<20)); err == nil {
		_, _ = io.ReadFull(unpacked, head) // What a short file lacks stays zero, and matches nothing.
	} else {
		_, _ = file.ReadAt(head, 0)
	}
	// The magic numbers of the kernel's boot protocols.
	switch {
	case string(head[0x38:0x3c]) == "ARM\x64":
		return Program{Arch: ARM}
	case string(head[0x202:0x206]) == "HdrS":
		return Program{Arch: X86}
	default:
		return Program{}
	}
}

func identifyPE(file io.ReaderAt) Program {
	parsed, err := pe.NewFile(file)
	if err != nil {
		return Program{}
	}
	header, is64 := parsed.OptionalHeader.(*pe.OptionalHeader64)
	arch := map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: X86, pe.IMAGE_FILE_MACHINE_ARM64: ARM}[parsed.Machine]
	if !is64 || arch == "" {
		return Program{}
	}
	table := header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY]
	program := Program{Arch: arch, Unsigned: table.Size == 0}
	// This one directory's address is an offset in the file.
	program.signatures = readPart(file, table.VirtualAddress, table.Size)
	if section := parsed.Section(".vendor_cert"); section != nil {
		var keys struct{ Size, _, Offset uint32 }
		if binary.Read(section.Open(), binary.LittleEndian, &keys) == nil {
			// Some shims hold a list of keys instead. They are not judged.
			program.Authority, _ = x509.ParseCertificate(readPart(section, keys.Offset, keys.Size))
		}
	}
	return program
}

func readPart(file io.ReaderAt, offset, size uint32) []byte {
	if size == 0 || size > maxCertificates {
		return nil
	}
	part := make([]byte, size)
	if n, _ := file.ReadAt(part, int64(offset)); n < len(part) {
		return nil
	}
	return part
}
