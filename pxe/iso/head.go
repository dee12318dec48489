package iso

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// head is everything that precedes the files: descriptors, boot catalog, path tables and directories.
type head struct {
	volume Volume
	tree   *tree

	terminatorSector int64
	catalogSector    int64
	littlePathSector int64
	bigPathSector    int64
	pathTableSize    int64
	totalSectors     int64
}

// layOut gives every folder and file its sector.
func layOut(volume Volume, t *tree) head {
	h := head{volume: volume, tree: t, pathTableSize: int64(len(t.pathTable(binary.LittleEndian)))}
	next := int64(primaryDescriptorSector + 1)
	take := func(size int64) int64 {
		sector := next
		next += sectorsFor(size)
		return sector
	}
	if volume.Boot != nil {
		take(SectorSize) // the boot record, which must be sector 17
	}
	h.terminatorSector = take(SectorSize)
	if volume.Boot != nil {
		h.catalogSector = take(SectorSize)
	}
	h.littlePathSector, h.bigPathSector = take(h.pathTableSize), take(h.pathTableSize)
	for _, folder := range t.folders {
		folder.size = sectorsFor(int64(len(folder.directory()))) * SectorSize
		folder.sector = take(folder.size)
	}
	for _, file := range t.files {
		file.sector = take(file.size)
	}
	h.totalSectors = next + paddingSectors
	return h
}

// render leaves out the zeros between the parts, which are most of the head: a server may hold thousands of images.
func (h head) render() (out []extent, _ error) {
	put := func(sector int64, content []byte) {
		out = append(out, extent{Bytes("", bytes.Clone(bytes.TrimRight(content, "\x00"))), sector * SectorSize})
	}
	put(primaryDescriptorSector, h.primaryDescriptor())
	if h.volume.Boot != nil {
		catalog, err := h.bootCatalog()
		if err != nil {
			return nil, err
		}
		put(primaryDescriptorSector+1, h.bootRecord())
		put(h.catalogSector, catalog)
	}
	put(h.terminatorSector, descriptor(255))
	put(h.littlePathSector, h.tree.pathTable(binary.LittleEndian))
	put(h.bigPathSector, h.tree.pathTable(binary.BigEndian))
	for _, folder := range h.tree.folders {
		put(folder.sector, folder.directory())
	}
	slices.SortFunc(out, func(a, b extent) int { return cmp.Compare(a.offset, b.offset) })
	return out, nil
}

func descriptor(kind byte) []byte {
	out := make([]byte, SectorSize)
	out[0] = kind
	copy(out[1:], "CD001\x01")
	return out
}

// primaryDescriptor follows ECMA-119, 8.4.
func (h head) primaryDescriptor() []byte {
	const date, noDate = "2000010100000000\x00", "0000000000000000\x00"
	out := descriptor(1)
	copy(out[8:72], bytes.Repeat([]byte{' '}, SectorSize))
	copy(out[190:813], bytes.Repeat([]byte{' '}, SectorSize))
	copy(out[40:], h.volume.Label)
	copy(out[80:], both32(h.totalSectors))
	copy(out[120:], both16(1)) // volumes in the set
	copy(out[124:], both16(1)) // this one's number
	copy(out[128:], both16(SectorSize))
	copy(out[132:], both32(h.pathTableSize))
	binary.LittleEndian.PutUint32(out[140:], uint32(h.littlePathSector))
	binary.BigEndian.PutUint32(out[148:], uint32(h.bigPathSector))
	copy(out[156:], h.tree.folders[0].record("\x00", nil))
	copy(out[318:], h.volume.Publisher)
	copy(out[574:], "UNIRONIC")
	copy(out[813:], date+date+noDate+noDate) // created, modified, expires, effective
	out[881] = 1
	return out
}
