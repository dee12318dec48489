package ipmi

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
	"unironic/internal/openfiles"
)

const (
	solInstance = 1

	solEnabledParameter   = 1
	solPrivilegeParameter = 2
	activationAnswerSize  = 12
)

var (
	_ drivers.ConsoleReclaimer = (*Machine)(nil)

	errSOLDisabled = fmt.Errorf("%w: Serial-over-LAN is disabled; turn it on in the BMC, or with "+
		"`ipmitool sol set enabled true`", drivers.ErrUnsupported)
	errSOLInUse = fmt.Errorf("%w: another Serial-over-LAN session is active; one whose client has died ends "+
		"after about a minute", drivers.ErrConsoleInUse)
)

// CheckConsole says why driver_info rules out Serial-over-LAN (SOL). It does not call the BMC.
func (c Config) CheckConsole() error {
	switch {
	case c.suites == nil:
		return fmt.Errorf("%w: Serial-over-LAN needs IPMI 2.0, and driver_info %s is 1.5", drivers.ErrUnsupported,
			keyVersion)
	case len(c.route) > 0:
		return fmt.Errorf("%w: Serial-over-LAN does not cross the bridge of driver_info %s, and the console of the "+
			"BMC in front may be another machine's", drivers.ErrUnsupported, keyBridging)
	}
	return nil
}

// CheckConsole says why OpenConsole would fail, as far as reading tells. It writes nothing, and takes no console.
func (m *Machine) CheckConsole(ctx context.Context) error {
	if err := m.config.CheckConsole(); err != nil {
		return err
	}
	_, err := run(ctx, m, "check the serial console", func(s *session) (struct{}, error) {
		return struct{}{}, s.checkSOL(ctx)
	})
	return err
}

func (s *session) checkSOL(ctx context.Context) error {
	enabled, err := s.ask(ctx, types.CommandGetSOLConfigParam, 2, thisChannel, solEnabledParameter, 0, 0)
	switch {
	case declined(err) && completionCode(err) != types.CodeInsufficientPrivilege:
		return fmt.Errorf("%w: the BMC has no Serial-over-LAN: %s", drivers.ErrUnsupported, err.Error())
	case err != nil:
		return err
	case enabled[1]&1 == 0:
		return errSOLDisabled
	}
	needed := s.askIfKnown(ctx, types.CommandGetSOLConfigParam, 2, thisChannel, solPrivilegeParameter, 0, 0)[1] & 0x0f
	if types.PrivilegeLevel(needed) > s.config.privilege {
		return fmt.Errorf("%w: Serial-over-LAN needs the level %s; check driver_info %s", drivers.ErrUnsupported,
			types.PrivilegeLevel(needed), keyPrivilege)
	}
	if s.askIfKnown(ctx, types.CommandGetPayloadActivationStatus, 2, byte(types.PayloadTypeSOL))[1]&1 != 0 {
		return errSOLInUse
	}
	return ctx.Err()
}

// OpenConsole starts a Serial-over-LAN session. Its socket counts against Sockets only until then: a console may stay
// open for days, and must not hold up power calls.
func (m *Machine) OpenConsole(ctx context.Context) (io.ReadWriteCloser, error) {
	return m.ReclaimConsole(ctx, "")
}

// ReclaimConsole is OpenConsole, but first closes the session that has the console if its id is the given one.
func (m *Machine) ReclaimConsole(ctx context.Context, abandoned string) (drivers.ConsoleSession, error) {
	var stream *solStream
	err := m.config.CheckConsole()
	if err == nil {
		err = m.Sockets.Do(ctx, m.config.address(), func(ctx context.Context, turn *openfiles.Turn) (err error) {
			started := time.Now()
			stream, err = m.openSOL(ctx, turn, abandoned)
			m.Observer.Ended(ctx, started, err)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the serial console at BMC %s: %w", m.config.MachineIdentity(), err)
	}
	return stream, nil
}

func (m *Machine) openSOL(ctx context.Context, turn *openfiles.Turn, abandoned string) (*solStream, error) {
	s, err := m.dial(ctx, turn)
	if err != nil {
		return nil, err
	}
	stream := newSOLStream(s, m.keepaliveInterval)
	if err = s.logIn(ctx); err != nil {
		err = fmt.Errorf("log in: %w", err)
	} else {
		err = stream.activate(ctx, abandoned)
	}
	if err != nil {
		s.close(ctx) // This also ends an activation whose answer was lost.
		return nil, err
	}
	stream.start(context.WithoutCancel(ctx))
	return stream, nil
}

func (c *solStream) activate(ctx context.Context, abandoned string) error {
	s := c.session
	c.frames, _ = s.frames.(*lanplus) // CheckConsole has refused IPMI 1.5.
	request := transport.ActivatePayloadRequest{
		PayloadType: types.PayloadTypeSOL, PayloadInstance: solInstance,
		EnableEncryption:          c.frames.crypt != types.CryptAlg_None,
		EnableAuthentication:      c.frames.integrity != types.IntegrityAlg_None,
		SharedSerialAlertBehavior: transport.SharedSerialAlertBehavior_Defer,
	}
	got, err := s.ask(ctx, types.CommandActivatePayload, activationAnswerSize, request.Pack()...)
	if completionCode(err) == types.CodeActivatePayloadAlreadyActive {
		switch holder := s.askIfKnown(ctx, types.CommandGetPayloadInstanceInfo, len(s.id), solSelector...)[:len(s.id)]; {
		case bytes.Equal(holder, s.id): // The first answer was lost, and the resent request was refused.
			return nil
		case hex.EncodeToString(holder) == abandoned:
			// Unlike Deactivate Payload, this cannot hit a client that takes the console at the same moment.
			_, _ = s.write(ctx, types.CommandCloseSession, holder...) // The next answer tells whether it worked.
			return c.activate(ctx, "")
		}
	}
	if err != nil {
		return activationFailure(err)
	}
	var answer transport.ActivatePayloadResponse
	if err := answer.Unpack(got); err != nil {
		return err
	}
	// Some BMCs report nonsense here, and the default then stands.
	if size := int(answer.InboundPayloadSize) - solHeaderSize; size > 0 && size <= maxSOLCharacters {
		c.input.packetSize = size
	}
	return c.checkPort(ctx, answer.PayloadUDPPort)
}

func activationFailure(err error) error {
	switch code := completionCode(err); {
	case code == types.CodeActivatePayloadAlreadyActive, code == types.CodeActivatePayloadActivationLimitReached:
		return errSOLInUse
	case code == types.CodeActivatePayloadTypeDisabled:
		return errSOLDisabled
	case code == types.CodeActivatePayloadCannotActivateWithEncryption,
		code == types.CodeActivatePayloadCannotActivateWithoutEncryption:
		return fmt.Errorf("%w: %w; check driver_info %s", drivers.ErrUnsupported, err, keySuite)
	case code == types.CodeInsufficientPrivilege:
		return fmt.Errorf("%w: %w, and that the BMC lets this user have Serial-over-LAN", drivers.ErrUnsupported, err)
	case errors.Is(err, drivers.ErrUnsupported):
		return fmt.Errorf("the BMC has no Serial-over-LAN: %w", err)
	}
	return err
}

// checkPort deals with a BMC that names another port for the console. Most often a port is forwarded in between, and
// ours works. If it does not, the other port would need a second login.
func (c *solStream) checkPort(ctx context.Context, port uint16) error {
	usual := []int{0, defaultPort, c.session.config.port}
	// Some BMCs swap the bytes.
	if slices.Contains(usual, int(port)) || slices.Contains(usual, int(bits.ReverseBytes16(port))) {
		return nil
	}
	err := c.session.link.exchange(ctx, exchange{
		request:  func() ([]byte, error) { return c.seal(solPacket{SequenceNumber: greeting}) },
		answered: func(datagram []byte) bool { return c.frames.openPayload(types.PayloadTypeSOL, datagram) != nil },
	})
	if errors.Is(err, errNoAnswer) {
		return fmt.Errorf("%w: the BMC has its console on UDP port %d, and not on %d; check driver_info %s",
			drivers.ErrUnsupported, port, c.session.config.port, keyPort)
	}
	return err
}

// solSelector names the console in the payload commands.
var solSelector = []byte{byte(types.PayloadTypeSOL), solInstance}

// release frees the console and logs out. Deactivate Payload ends anyone's session, so it is sent only if the BMC says
// that the console is still ours. Otherwise the logout frees it.
func (c *solStream) release(ctx context.Context) {
	s, quick := c.session, exchange{once: true, limit: closeTimeout}
	holder, err := s.send(ctx, request{command: types.CommandGetPayloadInstanceInfo, data: solSelector}, quick, len(s.id))
	if err == nil && binary.LittleEndian.Uint32(holder) == c.frames.bmcID {
		deactivate := request{command: types.CommandDeactivatePayload, data: slices.Concat(solSelector, make([]byte, 4))}
		_, _ = s.send(ctx, deactivate, quick, 0)
	}
	s.close(ctx)
}
