package sim

import (
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/google/uuid"
)

// systemGUID answers in SMBIOS's byte order, as most BMCs do: the first three fields have their low byte first.
func (m *Machine) systemGUID([]byte) ([]byte, types.CompletionCode) {
	id := uuid.MustParse(m.uuid)
	slices.Reverse(id[:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id[:], types.CodeOK
}

func (m *Machine) readFRU(request []byte) ([]byte, types.CompletionCode) {
	if len(request) != 4 {
		return nil, types.CodeRequestDataTruncated
	}
	fru, offset := m.fru(), int(request[1])|int(request[2])<<8
	if request[0] != 0 || offset >= len(fru) {
		return nil, types.CodeRequestDataFieldInvalid
	}
	data := fru[offset:min(offset+int(request[3]), len(fru))]
	return append([]byte{byte(len(data))}, data...), types.CodeOK
}

// fru is a header and a product area.
func (m *Machine) fru() []byte {
	const block, text, endOfFields = 8, 0xc0, 0xc1
	withChecksum := func(area []byte) []byte {
		var sum byte
		for _, b := range area {
			sum -= b
		}
		return append(area, sum)
	}
	product := []byte{1, 0, 0}
	for _, field := range []string{"Simulated", "Server", "", "", m.Serial(), "", ""} {
		product = append(append(product, text|byte(len(field))), field...)
	}
	product = append(product, endOfFields)
	product = append(product, make([]byte, block-1-len(product)%block)...)
	product[1] = byte((len(product) + 1) / block)
	return append(withChecksum([]byte{1, 0, 0, 0, 1, 0, 0}), withChecksum(product)...)
}
