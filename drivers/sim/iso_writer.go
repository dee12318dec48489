package sim

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// bootableISO makes a small image that boots a synthetic kernel in both modes.
func bootableISO(label, kernelLine string) []byte {
	var quoted []string
	for word := range strings.FieldsSeq(kernelLine) {
		quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return writeISO(label, map[string][]byte{
		"vmlinuz":               synthetic(label+" kernel", 20_001),
		"initrd":                synthetic(label+" ramdisk", 50_003),
		"boot/grub/efiboot.img": synthetic("bootloader", sectorSize),
		"boot/grub/grub.cfg": fmt.Appendf(nil, "menuentry boot {\n linux /vmlinuz %s\n initrd /initrd\n}\n",
			strings.Join(quoted, " ")),
		"isolinux/isolinux.bin": synthetic("isolinux", sectorSize),
		"isolinux/isolinux.cfg": fmt.Appendf(nil,
			"default boot\nlabel boot\n kernel /vmlinuz\n append initrd=/initrd %s\n", kernelLine),
	}, map[byte]string{platformBIOS: "isolinux/isolinux.bin", platformEFI: "boot/grub/efiboot.img"})
}

// writeISO lays out an image with plain names, one sector to a directory and no path
// tables. bootImages names the El Torito image of each platform.
func writeISO(label string, files map[string][]byte, bootImages map[byte]string) []byte {
	const bootRecord, terminator, catalog = firstDescriptor + 1, firstDescriptor + 2, firstDescriptor + 3

	entries := map[string]isoEntry{}
	for name, content := range files {
		entries[name] = isoEntry{extent: extent{size: int64(len(content))}}
		for parent := name; parent != "."; {
			parent = path.Dir(parent)
			entries[parent] = isoEntry{extent: extent{size: sectorSize}, directory: true}
		}
	}
	names := slices.Sorted(maps.Keys(entries))
	end := int64(catalog+1) * sectorSize
	for _, name := range names {
		entry := entries[name]
		entry.offset = end
		entries[name] = entry
		end += (entry.size + sectorSize - 1) / sectorSize * sectorSize
	}

	image := make([]byte, end)
	for _, name := range names {
		content := files[name]
		if entries[name].directory {
			content = directoryRecords(name, names, entries)
		}
		copy(image[entries[name].offset:], content)
	}
	descriptor := func(sector int, kind byte) []byte {
		d := image[sector*sectorSize:]
		copy(d, string([]byte{kind})+isoMagic+"\x01")
		return d
	}
	primary := descriptor(firstDescriptor, 1)
	copy(primary[40:72], fmt.Sprintf("%-32s", label))
	putBothEndian(primary[80:], end/sectorSize)
	copy(primary[120:], "\x01\x00\x00\x01\x01\x00\x00\x01\x00\x08\x08\x00") // volume 1 of 1, 2048-byte blocks
	copy(primary[156:], directoryRecord("\x00", entries["."]))
	primary[881] = 1
	descriptor(terminator, 0xff)
	if len(bootImages) == 0 {
		descriptor(bootRecord, 0xff)
		return image
	}
	record := descriptor(bootRecord, 0)
	copy(record[7:], elToritoMagic)
	binary.LittleEndian.PutUint32(record[71:], catalog)
	writeCatalog(image[catalog*sectorSize:], bootImages, entries)
	return image
}

func writeCatalog(catalog []byte, bootImages map[byte]string, entries map[string]isoEntry) {
	for i, platform := range slices.Sorted(maps.Keys(bootImages)) {
		header, entry := catalog[2*i*catalogEntry:], catalog[(2*i+1)*catalogEntry:]
		header[1] = platform
		if i == 0 {
			header[0], header[30], header[31] = 1, 0x55, 0xaa
			binary.LittleEndian.PutUint16(header[28:], -sumOfWords(header[:catalogEntry]))
		} else {
			header[0], header[2] = 0x91, 1 // the last section, with one entry
		}
		entry[0], entry[6] = bootableMark, 4
		binary.LittleEndian.PutUint32(entry[8:], uint32(entries[bootImages[platform]].offset/sectorSize))
	}
}

func directoryRecords(directory string, names []string, entries map[string]isoEntry) []byte {
	records := append(directoryRecord("\x00", entries[directory]),
		directoryRecord("\x01", entries[path.Dir(directory)])...)
	for _, name := range names {
		if name == "." || path.Dir(name) != directory {
			continue
		}
		plain := strings.ToUpper(path.Base(name))
		if !entries[name].directory {
			plain += ";1"
		}
		records = append(records, directoryRecord(plain, entries[name])...)
	}
	return records
}

func directoryRecord(name string, entry isoEntry) []byte {
	length := recordHeader + len(name)
	record := make([]byte, length+length%2)
	record[0], record[recordHeader-1] = byte(len(record)), byte(len(name))
	putBothEndian(record[2:], entry.offset/sectorSize)
	putBothEndian(record[10:], entry.size)
	if entry.directory {
		record[25] = directoryFlag
	}
	record[28], record[31] = 1, 1 // volume 1
	copy(record[recordHeader:], name)
	return record
}

func putBothEndian(b []byte, value int64) {
	narrow := uint32(value)
	binary.LittleEndian.PutUint32(b, narrow)
	binary.BigEndian.PutUint32(b[4:], narrow)
}
