package ipmi

import (
	"bytes"
	"crypto/aes"
	"encoding/binary"
	"slices"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	plusHeaderSize = 12

	payloadEncrypted = 0x80
	payloadSigned    = 0x40
	payloadMask      = 0x3f
	nextHeader       = 0x07
)

// algorithms are those of a cipher suite.
type algorithms struct {
	auth      types.AuthAlg
	integrity types.IntegrityAlg
	crypt     types.CryptAlg
}

func algorithmsOf(suite types.CipherSuiteID) algorithms {
	auth, integrity, crypt, _ := types.GetCipherSuiteAlgorithms(suite) // ParseConfig takes only known suites.
	return algorithms{auth, integrity, crypt}
}

// lanplus frames messages for IPMI 2.0. Its zero value is for the steps of a login.
type lanplus struct {
	algorithms
	integrityKey, cryptKey     []byte
	consoleID, bmcID, sequence uint32
}

func (l *lanplus) seal(message []byte) ([]byte, error) {
	l.sequence++
	return l.sealPayload(types.PayloadTypeIPMI, message)
}

func (l *lanplus) open(datagram []byte) []byte {
	return l.openPayload(types.PayloadTypeIPMI, datagram)
}

func (l *lanplus) sealPayload(kind types.PayloadType, payload []byte) (_ []byte, err error) {
	flags := byte(kind)
	if l.crypt != types.CryptAlg_None {
		flags |= payloadEncrypted
		if payload, err = crypto.EncryptAESPayload(payload, l.cryptKey, crypto.RandomBytes(aes.BlockSize)); err != nil {
			return nil, err
		}
	}
	if l.integrity != types.IntegrityAlg_None {
		flags |= payloadSigned
	}
	packet := slices.Concat([]byte{byte(types.AuthTypeRMCPPlus), flags}, uint32Bytes(l.bmcID), uint32Bytes(l.sequence))
	packet = append(binary.LittleEndian.AppendUint16(packet, uint16(len(payload))), payload...)
	if l.integrity != types.IntegrityAlg_None {
		padding := types.IntegrityPadLen(plusHeaderSize, len(payload))
		packet = slices.Concat(packet, bytes.Repeat([]byte{0xff}, padding), []byte{byte(padding), nextHeader})
		code, err := l.integrityCode(packet)
		if err != nil {
			return nil, err
		}
		packet = append(packet, code...)
	}
	return append([]byte(rmcpHeader), packet...), nil
}

// openPayload returns nil for a datagram that is damaged, of another kind, or for another session.
func (l *lanplus) openPayload(kind types.PayloadType, datagram []byte) []byte {
	packet := afterRMCP(datagram)
	if len(packet) < plusHeaderSize || types.AuthType(packet[0]) != types.AuthTypeRMCPPlus {
		return nil
	}
	flags, id, size := packet[1], binary.LittleEndian.Uint32(packet[2:]), int(binary.LittleEndian.Uint16(packet[10:]))
	inSession := kind == types.PayloadTypeIPMI || kind == types.PayloadTypeSOL
	if types.PayloadType(flags&payloadMask) != kind || (inSession && id != l.consoleID) {
		return nil
	}
	// Like ipmitool, this takes an answer that the BMC did not sign.
	if flags&payloadSigned != 0 {
		codeSize, _ := crypto.IntegrityAuthCodeLen(l.integrity)
		end := max(len(packet)-codeSize, 0)
		if code, err := l.integrityCode(packet[:end]); err != nil || !crypto.Equal(code, packet[end:]) {
			return nil
		}
	}
	if len(packet) < plusHeaderSize+size {
		return nil
	}
	payload := packet[plusHeaderSize:][:size]
	if flags&payloadEncrypted == 0 || l.crypt == types.CryptAlg_None {
		return payload
	}
	if size%aes.BlockSize != 0 { // go-ipmi would panic.
		return nil
	}
	plain, _ := crypto.DecryptAESPayload(payload, l.cryptKey) // It is nil on an error.
	return plain
}

func (l *lanplus) integrityCode(packet []byte) ([]byte, error) {
	// The last argument is the password, which only the suites with plain MD5 need, and we have none of those.
	return crypto.SessionIntegrityAuthCode(l.integrity, packet, l.integrityKey, "")
}
