package efi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/diskfs/go-diskfs/backend"
	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
)

const (
	sectorSize = 512
	mebibyte   = 1 << 20
	// maxImage is the most that El Torito can give as a boot image's size.
	maxImage = 31 * mebibyte
	// maxSearched bounds the reading of somebody else's image.
	maxSearched = 256 * mebibyte

	label      = "UNIRONIC"
	bootFolder = "EFI/BOOT"
)

// BuildImage makes a UEFI boot image that has these files in EFI/BOOT. The same files always give the same bytes. Boot
// records pin the result by its digest, so a change to the layout strands the boots that an older release prepared.
func BuildImage(files map[string][]byte) ([]byte, error) {
	size := 0
	for _, content := range files {
		size += len(content)
	}
	// Between one and two spare mebibytes hold the tables. The library cannot lay out exactly a power of two.
	if size = (size/mebibyte+2)*mebibyte - 64*sectorSize; size > maxImage {
		return nil, fmt.Errorf("the loaders do not fit in a UEFI boot image of %d MiB", maxImage/mebibyte)
	}
	image := memoryDisk{content: make([]byte, size)}
	if err := format(image, files); err != nil {
		return nil, fmt.Errorf("build a UEFI boot image: %w", err)
	}
	return image.content, nil
}

func format(image memoryDisk, files map[string][]byte) error {
	const withoutSerialNumber = true
	fat, err := fat12.Create(file.New(image, false), int64(len(image.content)), 0, sectorSize, label, withoutSerialNumber)
	if err != nil {
		return err
	}
	if err := fat.Mkdir(bootFolder); err != nil {
		return err
	}
	entries := []string{label, "EFI", "EFI/.", "EFI/..", bootFolder, bootFolder + "/.", bootFolder + "/.."}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, path.Join(bootFolder, name))
		created, err := fat.OpenFile(path.Join(bootFolder, name), os.O_CREATE|os.O_RDWR)
		if err != nil {
			return err
		}
		_, err = created.Write(files[name])
		if err := errors.Join(err, created.Close()); err != nil {
			return err
		}
	}
	// The library has stamped each entry with the present time.
	epoch := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, entry := range entries {
		if err := fat.Chtimes(entry, epoch, epoch, epoch); err != nil {
			return err
		}
	}
	return nil
}

// memoryDisk has the two methods that the library calls.
type memoryDisk struct {
	backend.File

	content []byte
}

func (d memoryDisk) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > int64(len(d.content)) {
		return 0, io.ErrUnexpectedEOF
	}
	return copy(p, d.content[offset:]), nil
}

func (d memoryDisk) WriteAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > int64(len(d.content)) {
		return 0, io.ErrShortWrite
	}
	return copy(d.content[offset:], p), nil
}

// ProgramsIn lists the UEFI programs in a boot image. A file begins at a sector, so this needs no directory: it reads
// every kind of FAT, with or without a partition table, and a damaged table cannot lead it in circles.
func ProgramsIn(image io.ReaderAt, size int64) []Program {
	if size > maxSearched {
		return nil
	}
	var programs []Program
	sectors, sector := bufio.NewReaderSize(io.NewSectionReader(image, 0, size), 64<<10), make([]byte, sectorSize)
	for offset := int64(0); ; offset += sectorSize {
		if _, err := io.ReadFull(sectors, sector); err != nil {
			return programs
		}
		if string(sector[:2]) != "MZ" {
			continue
		}
		if program := identifyPE(io.NewSectionReader(image, offset, size-offset)); program.Arch != "" {
			programs = append(programs, program)
		}
	}
}
