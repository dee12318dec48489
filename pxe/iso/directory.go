package iso

import (
	"encoding/binary"
	"slices"
)

// Every file is dated 2000-01-01, so that an image does not depend on when it was laid out.
var recordDate = []byte{100, 1, 1, 0, 0, 0, 0}

// directory renders a folder's records (ECMA-119, 9.1). Its length does not depend on the layout.
func (n *node) directory() []byte {
	self := n.posixField()
	if n.parent == n {
		self = slices.Concat(field("SP", 0xbe, 0xef, 0), self, rockRidgeExtension())
	}
	out := slices.Concat(n.record("\x00", self), n.parent.record("\x01", n.parent.posixField()))
	for _, child := range n.children {
		name := field("NM", append([]byte{0}, child.name...)...)
		record := child.record(child.isoName, slices.Concat(child.posixField(), name))
		if room := SectorSize - len(out)%SectorSize; len(record) > room { // A record may not span sectors.
			out = append(out, make([]byte, room)...)
		}
		out = append(out, record...)
	}
	return out
}

func (n *node) record(name string, systemUse []byte) []byte {
	var flags byte
	if n.isFolder {
		flags = 2
	}
	out := slices.Concat([]byte{0, 0}, both32(n.sector), both32(n.size), recordDate, []byte{flags, 0, 0}, both16(1),
		[]byte{byte(len(name))}, []byte(name))
	out = padToEven(append(padToEven(out), systemUse...))
	out[0] = byte(len(out))
	return out
}

// posixField makes everything root's and readable by all.
func (n *node) posixField() []byte {
	mode, links := int64(0o100444), int64(1)
	if n.isFolder {
		mode, links = 0o040555, 2
		for _, child := range n.children {
			if child.isFolder {
				links++
			}
		}
	}
	return field("PX", slices.Concat(both32(mode), both32(links), both32(0), both32(0))...)
}

// rockRidgeExtension announces Rock Ridge. Readers go by the identifier; short texts save a continuation area.
func rockRidgeExtension() []byte {
	const id, description, source = "RRIP_1991A", "ROCK RIDGE INTERCHANGE PROTOCOL", "IEEE P1282"
	return field("ER", append([]byte{byte(len(id)), byte(len(description)), byte(len(source)), 1},
		id+description+source...)...)
}

// field renders one System Use Sharing Protocol entry.
func field(signature string, data ...byte) []byte {
	return slices.Concat([]byte(signature), []byte{byte(4 + len(data)), 1}, data)
}

// pathTable renders the list of folders (ECMA-119, 9.4).
func (t *tree) pathTable(order binary.AppendByteOrder) []byte {
	var out []byte
	for _, folder := range t.folders {
		out = append(out, byte(len(folder.isoName)), 0)
		out = order.AppendUint32(out, uint32(folder.sector))
		out = order.AppendUint16(out, uint16(folder.parent.number))
		out = padToEven(append(out, folder.isoName...))
	}
	return out
}

func padToEven(b []byte) []byte { return append(b, make([]byte, len(b)%2)...) }

// both32 and both16 render a number in both byte orders, as most ISO 9660 fields want it.
func both32(v int64) []byte {
	return binary.BigEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(v)), uint32(v))
}

func both16(v uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, v), v)
}
