package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// Layout constants of ECMA-119 and El Torito.
const (
	sectorSize      = 2048
	firstDescriptor = 16
	isoMagic        = "CD001"
	elToritoMagic   = "EL TORITO SPECIFICATION"
	recordHeader    = 33 // the bytes of a directory record before its name
	directoryFlag   = 2
	catalogEntry    = 32
	bootableMark    = 0x88

	platformBIOS byte = 0
	platformEFI  byte = 0xef
)

// Bounds that keep a damaged image from costing much.
const (
	maxDescriptors   = 16
	maxDirectorySize = 1 << 20
	maxISOFiles      = 4096
)

var (
	errNotISO  = errors.New("not an ISO 9660 image")
	errPastEnd = errors.New("the image ends too soon")
)

type extent struct{ offset, size int64 }

// extentReader hands consume as much of an extent as the image has.
type extentReader func(part extent, consume func(io.Reader) error) error

func memoryReader(image []byte) extentReader {
	return func(part extent, consume func(io.Reader) error) error {
		return consume(io.NewSectionReader(bytes.NewReader(image), part.offset, part.size))
	}
}

type isoEntry struct {
	extent
	name      string
	directory bool
}

// isoReader reads an ISO 9660 image, preferring Rock Ridge names to plain ones.
type isoReader struct {
	source      extentReader
	label       string
	root        extent
	catalog     int64 // the El Torito catalog's offset, or zero
	directories map[extent][]isoEntry
}

func sectorAt(b []byte) int64 { return int64(binary.LittleEndian.Uint32(b)) * sectorSize }

func recordExtent(record []byte) extent {
	return extent{sectorAt(record[2:]), int64(binary.LittleEndian.Uint32(record[10:]))}
}

func openISO(source extentReader) (*isoReader, error) {
	iso := &isoReader{source: source, directories: map[extent][]isoEntry{}}
	for i := range int64(maxDescriptors) {
		descriptor, err := iso.read(extent{(firstDescriptor + i) * sectorSize, sectorSize}, sectorSize)
		if err != nil && !errors.Is(err, errPastEnd) {
			return nil, err
		}
		if err != nil || string(descriptor[1:6]) != isoMagic || descriptor[0] == 0xff {
			break
		}
		if descriptor[0] == 0 && bytes.HasPrefix(descriptor[7:], []byte(elToritoMagic)) {
			iso.catalog = sectorAt(descriptor[71:])
		} else if descriptor[0] == 1 {
			iso.label = strings.TrimRight(string(descriptor[40:72]), " \x00")
			iso.root = recordExtent(descriptor[156:])
		}
	}
	if iso.root.size == 0 {
		return nil, errNotISO
	}
	return iso, nil
}

func (iso *isoReader) read(part extent, limit int64) (content []byte, err error) {
	if part.size > limit {
		return nil, fmt.Errorf("an extent of the ISO is larger than %d bytes", limit)
	}
	if part.size == 0 {
		return nil, nil
	}
	err = iso.source(part, func(r io.Reader) error {
		content, err = io.ReadAll(r)
		return err
	})
	if err == nil && int64(len(content)) < part.size {
		err = errPastEnd
	}
	return content, err
}

// boots reports whether the El Torito catalog has a readable boot image for the platform.
func (iso *isoReader) boots(platform byte) (bool, error) {
	if iso.catalog == 0 {
		return false, nil
	}
	catalog, err := iso.read(extent{iso.catalog, sectorSize}, sectorSize)
	if err != nil {
		return false, err
	}
	if catalog[0] != 1 || catalog[30] != 0x55 || catalog[31] != 0xaa || sumOfWords(catalog[:catalogEntry]) != 0 {
		return false, errors.New("the El Torito catalog fails its check")
	}
	current := catalog[1]
	for entry := catalog[catalogEntry:]; len(entry) > 0; entry = entry[catalogEntry:] {
		if entry[0] == 0x90 || entry[0] == 0x91 { // a section header
			current = entry[1]
		} else if entry[0] == bootableMark && current == platform {
			_, err := iso.read(extent{sectorAt(entry[8:]), 512}, sectorSize)
			return err == nil, err
		}
	}
	return false, nil
}

func sumOfWords(b []byte) (sum uint16) {
	for ; len(b) >= 2; b = b[2:] {
		sum += binary.LittleEndian.Uint16(b)
	}
	return sum
}

func (iso *isoReader) list(directory extent) ([]isoEntry, error) {
	if entries, known := iso.directories[directory]; known {
		return entries, nil
	}
	records, err := iso.read(directory, maxDirectorySize)
	if err != nil {
		return nil, err
	}
	var entries []isoEntry
	for at := 0; at < len(records); {
		length := int(records[at])
		if length == 0 { // records do not cross sectors
			at += sectorSize - at%sectorSize
			continue
		}
		if length <= recordHeader || at+length > len(records) || recordHeader+int(records[at+recordHeader-1]) > length {
			return nil, errors.New("the ISO has a damaged directory")
		}
		record := records[at : at+length]
		at += length
		if name := recordName(record); name != "" {
			entries = append(entries, isoEntry{recordExtent(record), name, record[25]&directoryFlag != 0})
		}
	}
	iso.directories[directory] = entries
	return entries, nil
}

// recordName returns a record's name as Linux shows it, or "" for the entries "." and "..".
func recordName(record []byte) string {
	end := recordHeader + int(record[recordHeader-1])
	plain := string(record[recordHeader:end])
	if plain == "\x00" || plain == "\x01" {
		return ""
	}
	var rockRidge []byte
	const nameStart = 5
	use := record[min(end+end%2, len(record)):]
	for ; len(use) >= 4 && use[2] >= 4 && int(use[2]) <= len(use); use = use[use[2]:] {
		if string(use[:2]) == "NM" && use[2] > nameStart {
			rockRidge = append(rockRidge, use[nameStart:use[2]]...)
		}
	}
	if rockRidge != nil {
		return string(rockRidge)
	}
	plain, _, _ = strings.Cut(plain, ";")
	return strings.ToLower(strings.TrimSuffix(plain, "."))
}

// find looks a file up, ignoring case as boot loaders do for plain names.
func (iso *isoReader) find(path string) (extent, error) {
	found := isoEntry{extent: iso.root, directory: true}
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if !found.directory {
			return extent{}, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
		}
		entries, err := iso.list(found.extent)
		if err != nil {
			return extent{}, err
		}
		found = isoEntry{}
		for _, entry := range entries {
			if strings.EqualFold(entry.name, name) {
				found = entry
			}
		}
	}
	if found.name == "" || found.directory {
		return extent{}, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return found.extent, nil
}

func (iso *isoReader) readFile(path string, limit int64) ([]byte, error) {
	file, err := iso.find(path)
	if err != nil {
		return nil, err
	}
	return iso.read(file, limit)
}

// sum streams a file through SHA-256.
func (iso *isoReader) sum(path string) (sum string, err error) {
	file, err := iso.find(path)
	if err != nil {
		return "", err
	}
	err = iso.source(file, func(r io.Reader) error {
		rest := &io.LimitedReader{R: r, N: file.size}
		if sum, err = sha256Of(rest); err == nil && rest.N > 0 {
			return errPastEnd
		}
		return err
	})
	return sum, err
}

// readAll returns every file by its path, as long as they total no more than limit bytes.
func (iso *isoReader) readAll(limit int64) (map[string]string, error) {
	files := map[string]string{}
	queue := []isoEntry{{extent: iso.root, directory: true}}
	for i := 0; i < len(queue); i++ {
		next := queue[i]
		if len(queue) > maxISOFiles {
			return nil, fmt.Errorf("the ISO has more than %d files", maxISOFiles)
		}
		if !next.directory {
			content, err := iso.read(next.extent, limit)
			if err != nil {
				return nil, err
			}
			limit -= next.size
			files[next.name[1:]] = string(content)
			continue
		}
		entries, err := iso.list(next.extent)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			entry.name = next.name + "/" + entry.name
			queue = append(queue, entry)
		}
	}
	return files, nil
}
