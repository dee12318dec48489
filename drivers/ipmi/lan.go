package ipmi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	// rmcpHeader starts every datagram: version 1.0, no acknowledgement, class IPMI.
	rmcpHeader = "\x06\x00\xff\x07"

	lanHeaderSize = 9
	lanCodeSize   = 16

	perMessageAuthDisabled = 0x10
)

// lanAuthTypes are in ipmitool's order of preference.
var lanAuthTypes = []types.AuthType{types.AuthTypeMD5, types.AuthTypeMD2, types.AuthTypePassword, types.AuthTypeNone}

// lan frames messages for IPMI 1.5. Its zero value is for messages outside a session, in either version.
type lan struct {
	authType     types.AuthType
	password     string
	id, sequence uint32
}

func (l *lan) seal(message []byte) ([]byte, error) {
	if len(message) > 0xff {
		return nil, fmt.Errorf("%w: the request is too long for IPMI 1.5", drivers.ErrUnsupported)
	}
	code := crypto.AuthCodeMultiSession(l.authType, []byte(l.password), l.id, l.sequence, message)
	datagram := slices.Concat(
		[]byte(rmcpHeader), []byte{byte(l.authType)}, uint32Bytes(l.sequence), uint32Bytes(l.id), code,
		[]byte{byte(len(message))}, message,
	)
	// Zero is the number of every message before the session is active.
	if l.sequence != 0 {
		l.sequence = max(l.sequence+1, 1)
	}
	return datagram, nil
}

func (*lan) open(datagram []byte) []byte {
	packet := afterRMCP(datagram)
	if len(packet) == 0 || types.AuthType(packet[0]) == types.AuthTypeRMCPPlus {
		return nil
	}
	header := lanHeaderSize
	if types.AuthType(packet[0]) != types.AuthTypeNone {
		header += lanCodeSize
	}
	if len(packet) <= header || len(packet) <= header+int(packet[header]) {
		return nil
	}
	return packet[header+1:][:packet[header]]
}

// logInLAN opens an IPMI 1.5 session.
func (s *session) logInLAN(ctx context.Context, offered capabilities) error {
	best := slices.IndexFunc(lanAuthTypes, func(kind types.AuthType) bool { return offered.authTypes&(1<<kind) != 0 })
	if best < 0 {
		return fmt.Errorf("the BMC offers no IPMI 1.5 login; check driver_info %s", keyVersion)
	}
	authType := lanAuthTypes[best]
	name := make([]byte, maxName)
	copy(name, s.config.username)
	challenge, err := s.askBMC(ctx, types.CommandGetSessionChallenge, 20, append([]byte{byte(authType)}, name...)...)
	if err != nil {
		return loginFailure(err)
	}

	frames := &lan{authType: authType, password: s.config.password, id: binary.LittleEndian.Uint32(challenge)}
	s.frames = frames
	activate := slices.Concat([]byte{byte(authType), byte(s.config.privilege)}, challenge[4:20],
		uint32Bytes(randomID()))
	started := time.Now()
	active, err := s.askBMC(ctx, types.CommandActivateSession, 9, activate...)
	switch code := completionCode(err); {
	case errors.Is(err, errNoAnswer):
		return s.config.wrongPassword("the BMC ignores the request, as it does one signed with a wrong password")
	case code >= 0x81 && code <= 0x83: // No slot is free.
		return fmt.Errorf("%w: %w", drivers.ErrBusy, err)
	case code == 0x85 && time.Since(started) > s.link.interval:
		// A resent request came after the challenge was used up.
		return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
	case err != nil:
		return loginFailure(err)
	}
	frames.id, frames.sequence = binary.LittleEndian.Uint32(active[1:]), max(binary.LittleEndian.Uint32(active[5:]), 1)
	if offered.status&perMessageAuthDisabled != 0 {
		frames.authType = types.AuthTypeNone
	}
	s.id = uint32Bytes(frames.id)
	return nil
}

// afterRMCP returns what follows the RMCP header of an IPMI datagram, or nil.
func afterRMCP(datagram []byte) []byte {
	if len(datagram) < len(rmcpHeader) || datagram[3] != rmcpHeader[3] {
		return nil
	}
	return datagram[len(rmcpHeader):]
}

func uint32Bytes(value uint32) []byte {
	return binary.LittleEndian.AppendUint32(nil, value)
}

func randomID() uint32 {
	return max(binary.LittleEndian.Uint32(crypto.RandomBytes(4))>>1, 1)
}
