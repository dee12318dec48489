package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
	"unironic/internal/openfiles"
)

const (
	// Ironic gives ipmitool 5 s for an answer.
	defaultTimeout = 12 * time.Second
	resendInterval = 2 * time.Second
	lookupTimeout  = 5 * time.Second
	// The request to close goes out at once; its answer is not worth a long wait.
	closeTimeout = 300 * time.Millisecond

	thisChannel = 0x0e
	// version2 asks for the capabilities of IPMI 2.0, and marks an answer that has them.
	version2 = 0x80
)

var (
	_ drivers.Power        = (*Machine)(nil)
	_ drivers.Management   = (*Machine)(nil)
	_ drivers.HealthReader = (*Machine)(nil)
	_ drivers.LogReader    = (*Machine)(nil)
)

// Machine is the machine behind one BMC. It holds nothing between calls.
type Machine struct {
	// Observer is told of each call, from its login to its logout.
	Observer drivers.CallObserver
	// Timeout is how long the BMC may take over one answer; 0 means 12 seconds.
	Timeout time.Duration
	// Sockets, which may be nil, has each call wait for a socket.
	Sockets *openfiles.Gate

	config                            Config
	resendInterval, keepaliveInterval time.Duration
}

// New returns the machine that config names, without calling it.
func New(config Config) *Machine {
	return &Machine{config: config, resendInterval: resendInterval, keepaliveInterval: keepaliveInterval}
}

// framing puts a message into a datagram of one IPMI version, and takes it out.
type framing interface {
	seal(message []byte) ([]byte, error)
	// open returns nil for a datagram that holds no message for this session.
	open(datagram []byte) []byte
}

type session struct {
	config Config
	link   *link
	turn   *openfiles.Turn
	frames framing
	// id is set once the BMC may be keeping a slot for the session.
	id []byte
	// abandoned are our ids in logins with other cipher suites, whose answers may still come.
	abandoned []uint32
	sequence  byte
}

// run does work in a session of its own, and adds the action and the BMC to its error.
func run[T any](ctx context.Context, m *Machine, doing string, work func(*session) (T, error)) (result T, err error) {
	err = m.Sockets.Do(ctx, m.config.address(), func(ctx context.Context, turn *openfiles.Turn) (err error) {
		started := time.Now()
		result, err = inSession(ctx, m, turn, work)
		m.Observer.Ended(ctx, started, err)
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s at BMC %s: %w", doing, m.config.MachineIdentity(), err)
	}
	return result, err
}

func inSession[T any](
	ctx context.Context, m *Machine, turn *openfiles.Turn, work func(*session) (T, error),
) (result T, err error) {
	s, err := m.dial(ctx, turn)
	if err != nil {
		return result, err
	}
	defer s.close(ctx)
	if err := s.logIn(ctx); err != nil {
		return result, fmt.Errorf("log in: %w", err)
	}
	return work(s)
}

// dial returns a session that is not logged in yet. The caller closes it.
func (m *Machine) dial(ctx context.Context, turn *openfiles.Turn) (*session, error) {
	conn, err := (&net.Dialer{Timeout: lookupTimeout}).DialContext(ctx, "udp", m.config.address())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
	}
	socket := &link{Conn: conn, timeout: cmp.Or(m.Timeout, defaultTimeout), interval: m.resendInterval}
	return &session{config: m.config, link: socket, turn: turn, frames: &lan{}}, nil
}

// capabilities are the logins that a BMC offers.
type capabilities struct{ authTypes, status byte }

func (s *session) logIn(ctx context.Context) error {
	plus, channel := s.config.suites != nil, byte(thisChannel)
	if plus {
		channel |= version2
	}
	started := time.Now()
	got, err := s.askBMC(ctx, types.CommandGetChannelAuthCapabilities, 3, channel, byte(s.config.privilege))
	switch {
	case err != nil && ctx.Err() == nil && completionCode(err) == types.CodeOK:
		return fmt.Errorf("%w; check driver_info %s and %s, and that the BMC has IPMI over LAN turned on", err,
			keyAddress, keyPort)
	case plus && (errors.Is(err, drivers.ErrUnsupported) || (err == nil && got[1]&version2 == 0)):
		return fmt.Errorf("the BMC does not offer IPMI 2.0; set driver_info %s to 1.5", keyVersion)
	case err != nil:
		return loginFailure(err)
	}
	if err := s.turn.Keep(); err != nil { // The BMC answers, and what follows may change it.
		return err
	}
	// Resending sooner would only make a slow BMC slower.
	s.link.interval = max(s.link.interval, 2*time.Since(started))

	if plus {
		err = s.logInLANPlus(ctx)
	} else {
		err = s.logInLAN(ctx, capabilities{authTypes: got[1], status: got[2]})
	}
	// A session starts at the level of a user, or below.
	if err == nil && s.config.privilege > types.PrivilegeLevelUser {
		_, err = s.askBMC(ctx, types.CommandSetSessionPrivilegeLevel, 0, byte(s.config.privilege))
		return loginFailure(err)
	}
	return err
}

func (s *session) close(ctx context.Context) {
	defer s.link.Close()
	if s.id != nil {
		logout := request{command: types.CommandCloseSession, data: s.id}
		// If this is lost, the BMC drops the idle session after a minute.
		_, _ = s.send(context.WithoutCancel(ctx), logout, exchange{once: true, limit: closeTimeout}, 0)
	}
}

// askBMC sends a command about the session to the BMC on the LAN, even if the machine is behind a bridge.
func (s *session) askBMC(ctx context.Context, command types.Command, answerLength int, data ...byte) ([]byte, error) {
	return s.send(ctx, request{command: command, data: data}, exchange{}, answerLength)
}

// ask sends the machine's controller a command that is safe to resend. The answer has at least answerLength bytes.
func (s *session) ask(ctx context.Context, command types.Command, answerLength int, data ...byte) ([]byte, error) {
	return s.send(ctx, request{command: command, data: data, route: s.config.route}, exchange{}, answerLength)
}

// write sends the machine's controller a command, once.
func (s *session) write(ctx context.Context, command types.Command, data ...byte) ([]byte, error) {
	return s.send(ctx, request{command: command, data: data, route: s.config.route}, exchange{once: true}, 0)
}

// send sends a request and returns its answer's data. The caller sets only the limit and once fields of e.
func (s *session) send(ctx context.Context, r request, e exchange, answerLength int) ([]byte, error) {
	s.sequence = (s.sequence + 1) & sequenceMask
	r.sequence = s.sequence
	var got answer
	e.request = func() ([]byte, error) { return s.frames.seal(r.encode()) }
	e.answered = func(datagram []byte) (found bool) {
		got, found = r.answerIn(s.frames.open(datagram))
		return found
	}
	err := s.link.exchange(ctx, e)
	switch {
	case errors.Is(err, errNoAnswer) && len(r.route) > 0:
		err = fmt.Errorf("%w from behind the bridge", err)
	case err != nil:
	case got.fromBridge:
		err = bridgeFailure(got.code)
	case got.code != types.CodeOK:
		err = commandFailure(r.command, got.code)
	case len(got.data) < answerLength:
		err = fmt.Errorf("%w: it has %d bytes of %d", drivers.ErrUnreachable, len(got.data), answerLength)
	default:
		return got.data, nil
	}
	return nil, fmt.Errorf("%s: %w", r.command.Name, err)
}
