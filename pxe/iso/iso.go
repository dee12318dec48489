// Package iso lays out ISO 9660 images, with Rock Ridge names and an El Torito boot entry, without
// writing them anywhere.
//
// An Image is a few generated sectors followed by the callers' own readers. It holds no clock or random value, so the
// same Volume gives the same bytes in every process.
//
// Rock Ridge is the extension that gives files long names and permissions. El Torito is the one that makes a disc
// bootable.
package iso

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sort"
)

// SectorSize is the size of a CD's sector.
const SectorSize = 2048

const (
	primaryDescriptorSector = 16
	// Drives and kernels read ahead, and fail on an image that ends with its last file.
	paddingSectors = 150
)

// File is one file of a volume. Its folders are implied by its slash-separated path.
type File struct {
	Path    string
	Size    int64
	Content io.ReaderAt
}

// Bytes makes a File from content held in memory.
func Bytes(path string, content []byte) File {
	return File{Path: path, Size: int64(len(content)), Content: bytes.NewReader(content)}
}

// Boot is a no-emulation El Torito entry.
type Boot struct {
	// Path names one of the volume's files: a FAT image for UEFI, else isolinux.bin, whose boot info
	// table is filled in.
	Path string
	UEFI bool
}

// Volume describes an image. Files are laid out in the order given.
type Volume struct {
	Label     string
	Publisher string
	Files     []File
	Boot      *Boot
}

// Image is a laid-out volume. It is as safe for concurrent use as its files' readers are.
type Image struct {
	extents []extent // in order of offset; the gaps read as zeros
	size    int64
	// bootInfo lies over a part of a BIOS boot loader.
	bootInfo   []byte
	bootInfoAt int64
	// contents stand in for the readers of some files, by their paths.
	contents map[string]io.ReaderAt
}

type extent struct {
	File

	offset int64
}

// New lays out a volume. It reads no file except a BIOS boot loader.
func New(volume Volume) (*Image, error) {
	if len(volume.Label) > 32 || len(volume.Publisher) > 128 {
		return nil, errors.New("an ISO's label has at most 32 characters, and its publisher 128")
	}
	tree, err := newTree(volume.Files)
	if err != nil {
		return nil, err
	}
	head := layOut(volume, tree)
	if head.totalSectors > math.MaxUint32 {
		return nil, errors.New("the files are too large for one ISO")
	}
	generated, err := head.render()
	if err != nil {
		return nil, err
	}
	image := &Image{extents: generated, size: head.totalSectors * SectorSize}
	for i, file := range volume.Files {
		sector := tree.files[i].sector
		image.extents = append(image.extents, extent{File: file, offset: sector * SectorSize})
		if volume.Boot != nil && !volume.Boot.UEFI && file.Path == volume.Boot.Path {
			if image.bootInfo, err = bootInfoTable(file, sector); err != nil {
				return nil, err
			}
			image.bootInfoAt = sector*SectorSize + bootInfoStart
		}
	}
	return image, nil
}

// With returns the same image, which reads some of its files, named by their paths, through other readers.
func (m *Image) With(contents map[string]io.ReaderAt) *Image {
	same := *m
	same.contents = contents
	return &same
}

// Size is the image's length in bytes.
func (m *Image) Size() int64 { return m.size }

// End returns the offset just past a file's content, or 0 if the volume has no such file.
func (m *Image) End(path string) int64 {
	for _, e := range m.extents {
		if e.Path == path {
			return e.offset + e.Size
		}
	}
	return 0
}

// ReadAt implements io.ReaderAt.
func (m *Image) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("read an ISO at a negative offset")
	}
	if offset >= m.size {
		return 0, io.EOF
	}
	var atEnd error
	if int64(len(p)) > m.size-offset {
		p, atEnd = p[:m.size-offset], io.EOF
	}
	clear(p)
	end := offset + int64(len(p))
	first := sort.Search(len(m.extents), func(i int) bool { return m.extents[i].offset+m.extents[i].Size > offset })
	for _, e := range m.extents[first:] {
		if e.offset >= end {
			break
		}
		from, to := max(offset, e.offset), min(end, e.offset+e.Size)
		part, content := p[from-offset:to-offset], m.contents[e.Path]
		if content == nil {
			content = e.Content
		}
		if n, err := content.ReadAt(part, from-e.offset); n < len(part) {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return int(from-offset) + n, fmt.Errorf("read %s: %w", e.Path, err)
		}
	}
	if from := max(offset, m.bootInfoAt); from < min(end, m.bootInfoAt+int64(len(m.bootInfo))) {
		copy(p[from-offset:], m.bootInfo[from-m.bootInfoAt:])
	}
	return len(p), atEnd
}

func sectorsFor(size int64) int64 { return (size + SectorSize - 1) / SectorSize }
