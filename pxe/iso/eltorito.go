package iso

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	platformUEFI = 0xef
	// The catalog counts in units of 512 bytes. A BIOS loads one CD sector of isolinux, which loads the rest.
	catalogUnit   = 512
	biosLoadUnits = 4

	bootInfoStart, bootInfoEnd = 8, 64
	maxBIOSLoader              = 1 << 20
)

func (h head) bootRecord() []byte {
	out := descriptor(0)
	copy(out[7:], "EL TORITO SPECIFICATION")
	binary.LittleEndian.PutUint32(out[71:], uint32(h.catalogSector))
	return out
}

// bootCatalog is a validation entry followed by the default entry.
func (h head) bootCatalog() ([]byte, error) {
	boot := h.volume.Boot
	at := slices.IndexFunc(h.volume.Files, func(file File) bool { return file.Path == boot.Path })
	if at < 0 {
		return nil, fmt.Errorf("the boot image %q is not among the ISO's files", boot.Path)
	}
	image := h.tree.files[at]

	out := make([]byte, 64)
	out[0], out[30], out[31] = 1, 0x55, 0xaa
	units := int64(biosLoadUnits)
	if boot.UEFI {
		out[1] = platformUEFI
		if units = (image.size + catalogUnit - 1) / catalogUnit; units > math.MaxUint16 {
			units = 0 // UEFI reads this as "to the end of the disc".
		}
	}
	var sum uint16
	for word := range slices.Chunk(out[:32], 2) {
		sum += binary.LittleEndian.Uint16(word)
	}
	binary.LittleEndian.PutUint16(out[28:], -sum)

	out[32] = 0x88 // bootable
	binary.LittleEndian.PutUint16(out[38:], uint16(units))
	binary.LittleEndian.PutUint32(out[40:], uint32(image.sector))
	return out, nil
}

// bootInfoTable tells isolinux where on the disc it lies. It replaces the loader's bytes from bootInfoStart on.
func bootInfoTable(loader File, sector int64) ([]byte, error) {
	if loader.Size < bootInfoEnd || loader.Size > maxBIOSLoader {
		return nil, fmt.Errorf("%s has %d bytes, so it cannot be a BIOS boot loader", loader.Path, loader.Size)
	}
	content := make([]byte, (loader.Size+3)/4*4)
	if _, err := io.ReadFull(io.NewSectionReader(loader.Content, 0, loader.Size), content[:loader.Size]); err != nil {
		return nil, fmt.Errorf("read %s: %w", loader.Path, err)
	}
	var sum uint32
	for word := range slices.Chunk(content[bootInfoEnd:], 4) {
		sum += binary.LittleEndian.Uint32(word)
	}
	table := make([]byte, bootInfoEnd-bootInfoStart)
	for i, value := range []uint32{primaryDescriptorSector, uint32(sector), uint32(loader.Size), sum} {
		binary.LittleEndian.PutUint32(table[4*i:], value)
	}
	return table, nil
}
