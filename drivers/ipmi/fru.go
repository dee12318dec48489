package ipmi

import (
	"context"
	"strings"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/internal/redact"
)

const (
	// A FRU's header, offsets and lengths count in blocks of this many bytes.
	fruBlock = 8
	// fruChunk fits a bridged message.
	fruChunk = 16
	// maxFRURead bounds the search for the serial number, which follows four short texts.
	maxFRURead = 160

	fruProductOffset = 4
	// The product area has three bytes, and then the maker, name, part number, version and serial number.
	fruFirstField                               = 3
	fruMakerField, fruNameField, fruSerialField = 0, 1, 4
	fruEndOfFields                              = 0xc1
	fruLengthMask, fruTextType                  = 0x3f, 0xc0
)

// productText reads a field of the product area in the BMC's FRU 0. It is empty if the BMC does not tell.
func (s *session) productText(ctx context.Context, field int) string {
	header := s.readFRU(ctx, 0, fruBlock)
	if len(header) < fruBlock || header[0] != 1 || header[fruProductOffset] == 0 {
		return ""
	}
	var area []byte
	for len(area) < maxFRURead {
		offset, size := int(header[fruProductOffset])*fruBlock+len(area), fruChunk
		if len(area) > 1 {
			size = min(size, int(area[1])*fruBlock-len(area))
		}
		chunk := s.readFRU(ctx, offset, size)
		area = append(area, chunk...)
		if text, complete := textIn(area, field); complete || len(chunk) == 0 {
			return text
		}
	}
	return ""
}

func (s *session) readFRU(ctx context.Context, offset, size int) []byte {
	if size <= 0 {
		return nil
	}
	return s.askIfKnown(ctx, types.CommandReadFRUData, 1, 0, byte(offset), byte(offset>>8), byte(size))[1:]
}

// textIn looks in the start of a product area. Only a field in plain text counts.
func textIn(area []byte, wanted int) (text string, complete bool) {
	at := fruFirstField
	for field := 0; at < len(area); field++ {
		kind := area[at]
		start, end := at+1, at+1+int(kind&fruLengthMask)
		switch {
		case kind == fruEndOfFields, field == wanted && kind&fruTextType != fruTextType:
			return "", true
		case field == wanted && end <= len(area):
			return redact.Line(strings.Trim(string(area[start:end]), " \x00"), fruLengthMask), true
		}
		at = end
	}
	return "", false
}
