package model

import (
	"slices"
	"strings"

	"github.com/google/uuid"
)

// placeholderUUIDs are shared by many machines. A UUID counts as one of them in any byte order.
var placeholderUUIDs = []string{
	"03000200-0400-0500-0006-000700080009", // AMI
	"12345678-1234-5678-90ab-cddeefaabbcc", // Insyde
	"4c4c4544-0000-2010-8020-80c04f202020", // a Dell board without a service tag
	"38947555-7742-3448-3784-823347823834", // DMTF's mock-ups
	"27946b59-9e44-4fa7-8e91-f3527a1ef094", // sushy-tools' fake driver
	"a1234567-89ab-cdef-a123-456789abcdef", // ipmi_sim's sample configuration
	"00010203-0405-0607-0809-0a0b0c0d0e0f",
	"00112233-4455-6677-8899-aabbccddeeff",
	"01020304-0506-0708-090a-0b0c0d0e0f10",
	"01234567-89ab-cdef-0123-456789abcdef",
	"12345678-1234-1234-1234-123456789012",
	"12345678-1234-1234-1234-123456789abc",
	"12345678-1234-5678-1234-567812345678",
}

// byteOrders spells a UUID as the BMC of the same machine might over another protocol. IPMI sends all 16 bytes in
// reverse, SMBIOS reverses each of the first three fields, RFC 4122 nothing; vendors use all three, and iDRAC the
// first two at once. It returns nil for a placeholder, and for text that is no UUID.
func byteOrders(text string) []string {
	id, err := uuid.Parse(text)
	if err != nil {
		return nil
	}
	if values := slices.Compact(slices.Sorted(slices.Values(id[:]))); len(values) <= 2 {
		return nil
	}
	var orders []string
	for _, order := range []uuid.UUID{id, asSMBIOS(id), reversed(id), asSMBIOS(reversed(id)), reversed(asSMBIOS(id))} {
		if slices.Contains(placeholderUUIDs, order.String()) {
			return nil
		}
		orders = append(orders, order.String())
	}
	return orders
}

func reversed(id uuid.UUID) uuid.UUID {
	slices.Reverse(id[:])
	return id
}

func asSMBIOS(id uuid.UUID) uuid.UUID {
	slices.Reverse(id[:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id
}

// placeholderWords are found in the serial numbers of boards that were given none.
var placeholderWords = []string{
	"123456789", "serial", "default", "o.e.m", "specified", "available", "unknown", "empty", "none", "n/a",
	"437xr1138r2", // DMTF's mock-ups, and the emulators that copy them
}

// realSerial is the node's serial number in one spelling, or "" if it has none or a placeholder.
func (n *Node) realSerial() string {
	serial := strings.ToLower(strings.TrimSpace(n.Learned.Serial))
	isFiller := len(serial) < 3 || strings.Trim(serial, serial[:1]) == ""
	if isFiller || slices.ContainsFunc(placeholderWords, func(word string) bool { return strings.Contains(serial, word) }) {
		return ""
	}
	return serial
}

// HasSerial reports whether a serial number is the machine's, and no placeholder that other machines have too.
func (n *Node) HasSerial(serial string) bool {
	return n.realSerial() != "" && strings.EqualFold(n.realSerial(), strings.TrimSpace(serial))
}
