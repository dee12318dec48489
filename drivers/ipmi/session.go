package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
	"unironic/drivers/driverinfo"
)

const (
	// UDP loses datagrams, so each is sent up to four times.
	resends        = 3
	resendInterval = 2 * time.Second
	// The request to close goes out at once; its answer is not worth a long wait.
	closeTimeout = 300 * time.Millisecond
	maxWords     = 400

	checkLogin = "check driver_info " + keyUsername + ", " + keyPassword + " and " + keyPrivilege
)

var (
	_ drivers.Power      = (*Machine)(nil)
	_ drivers.Management = (*Machine)(nil)
)

// Machine is the machine behind one BMC. It holds nothing between calls.
type Machine struct {
	// Observer is told of each call, from its login to its logout.
	Observer drivers.CallObserver
	// Timeout is how long the BMC may take over one answer; 0 means the default.
	Timeout time.Duration

	config         Config
	resendInterval time.Duration
}

// New returns the machine that config names, without calling it.
func New(config Config) *Machine {
	return &Machine{config: config, resendInterval: resendInterval}
}

type session struct {
	client *client.Client
	link   *link
	// active means that the BMC may be keeping a slot for the session.
	active bool
}

// run does work in a session of its own, and words its error.
func run[T any](ctx context.Context, m *Machine, doing string, work func(*session) (T, error)) (_ T, failure error) {
	defer func(started time.Time) { m.Observer.Ended(ctx, started, failure) }(time.Now())
	suites := m.config.suites
	for {
		result, nextSuite, err := inSession(ctx, m, suites, work)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			err = fmt.Errorf("%w: %w", drivers.ErrUnreachable, context.Cause(ctx))
		case nextSuite && len(suites) > 1:
			suites = suites[1:]
			continue
		}
		return result, fmt.Errorf("%s at BMC %s: %w", doing, m.config.System(), err)
	}
}

// inSession logs in with the first of suites. If that fails, nextSuite tells whether another may do.
func inSession[T any](ctx context.Context, m *Machine, suites []types.CipherSuiteID, work func(*session) (T, error)) (result T, nextSuite bool, err error) {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "udp", m.config.address())
	if err != nil {
		return result, false, fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
	}
	defer conn.Close()
	s := &session{link: &link{Conn: conn}}
	if s.client, err = client.NewClient(m.config.host, m.config.port, m.config.username, m.config.password); err != nil {
		return result, false, fmt.Errorf("set up the client: %w", err)
	}
	s.link.harmless = func(datagram []byte) bool {
		return guard(func() error {
			_ = s.client.ParseRmcpResponse(ctx, datagram, types.Command{}, &client.CommandRawResponse{})
			return nil
		}) == nil
	}
	s.client.WithUDPProxy(s.link).WithTimeout(cmp.Or(m.Timeout/(resends+1), m.resendInterval)).WithRetry(resends).WithMaxPrivilegeLevel(m.config.privilege)
	if len(suites) == 0 {
		s.client.WithInterface(client.InterfaceLan)
	} else {
		s.client.WithCipherSuiteID(suites[0])
	}

	defer s.close(ctx)
	defer s.link.watch(ctx)()
	if err := guard(func() error { return s.client.Connect(context.WithoutCancel(ctx)) }); err != nil {
		s.active = s.link.step == types.PayloadTypeRAKPMessage3 || strings.HasPrefix(err.Error(), "SetSessionPrivilegeLevel")
		nextSuite, err = s.loginFailure(err, m.config.suites)
		return result, nextSuite, fmt.Errorf("log in: %w", err)
	}
	s.active = true
	result, err = work(s)
	return result, false, err
}

func (s *session) close(ctx context.Context) {
	if !s.active {
		return
	}
	ctx = context.WithoutCancel(ctx)
	limit, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	defer s.link.watch(limit)()
	_ = guard(func() error { return s.client.Close(ctx) }) // The BMC drops an idle session after a minute.
}

// guard keeps a malformed datagram from ending the process: go-ipmi trusts some of their lengths.
func guard(exchange func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("malformed answer: %v", problem)
		}
	}()
	return exchange()
}

func (s *session) loginFailure(err error, suites []types.CipherSuiteID) (nextSuite bool, _ error) {
	status := types.NewRmcpStatusError(s.link.status)
	switch step := s.link.step; {
	case step == types.PayloadTypeIPMI:
		// In IPMI 1.5 the BMC drops a request signed with a wrong password.
		silent := !s.link.answered && strings.HasPrefix(err.Error(), "ActivateSession")
		code, refused := completionCode(err)
		if silent || (refused && (code == types.CodeInsufficientPrivilege || (code >= 0x80 && code < 0xc0))) {
			return false, loginRefusal(err)
		}
		if !s.link.answered {
			return false, fmt.Errorf("%w: nothing came back; check driver_info %s and %s, and that the BMC has IPMI over LAN turned on",
				drivers.ErrUnreachable, keyAddress, keyPort)
		}
		return false, classify(err)
	case !s.link.answered: // Some BMCs ignore a suite that they do not know.
		return step == types.PayloadTypeRmcpOpenSessionRequest, classify(err)
	case s.link.status == types.RmcpStatusCodeNoResToCreateSess, s.link.status == types.RmcpStatusCodeNoResToCreateSessAtRole:
		return true, fmt.Errorf("%w: %w", drivers.ErrBusy, status)
	case strings.Contains(err.Error(), client.ErrRAKPAuthentication.Error()):
		return false, fmt.Errorf("%w: the BMC has another password; %s", drivers.ErrCredentials, checkLogin)
	case slices.Contains(refusedLogins, s.link.status):
		return false, fmt.Errorf("%w: %w; %s", drivers.ErrCredentials, status, checkLogin)
	case s.link.status != types.RmcpStatusCodeNoErrors: // A wrong suite may show as "invalid role".
		return true, fmt.Errorf("%w, with cipher suites %v; check driver_info %s and %s", status, suites, keySuite, keyPrivilege)
	case step == types.PayloadTypeRmcpOpenSessionRequest: // OpenIPMI refuses a suite with a cut-off answer.
		return true, fmt.Errorf("the BMC opens no session with cipher suites %v; check driver_info %s", suites, keySuite)
	default:
		return true, classify(err)
	}
}

var refusedLogins = []types.RmcpStatusCode{
	types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength,
	types.RmcpStatusCodeUnauthorizedRoleOfPriLevel, types.RmcpStatusCodeInvalidIntegrityCheckValue,
}

// loginRefusal words the failure of a login step that is an ordinary command.
func loginRefusal(err error) error {
	// For Activate Session, 0x81 to 0x83 say that no slot is free.
	if code, _ := completionCode(err); code >= 0x81 && code <= 0x83 && strings.HasPrefix(err.Error(), "ActivateSession") {
		return fmt.Errorf("%w: %s", drivers.ErrBusy, words(err))
	}
	return fmt.Errorf("%w: %s; %s", drivers.ErrCredentials, words(err), checkLogin)
}

// send runs a command whose answer has at least the given length.
func (s *session) send(ctx context.Context, command types.Command, answerLength int, data ...byte) ([]byte, error) {
	var answer *client.CommandRawResponse
	err := guard(func() (err error) {
		answer, err = s.client.RawCommand(context.WithoutCancel(ctx), command.NetFn, command.ID, data, command.Name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command.Name, classify(err))
	}
	if len(answer.Response) < answerLength {
		return nil, fmt.Errorf("%s: %w: it has %d bytes of %d", command.Name, drivers.ErrUnreachable, len(answer.Response), answerLength)
	}
	return answer.Response, nil
}

func completionCode(err error) (types.CompletionCode, bool) {
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok && refusal.CompletionCode() != types.CodeOK {
		return refusal.CompletionCode(), true
	}
	return 0, false
}

// classify sorts failures by the completion codes of the IPMI specification's table 5-2.
func classify(err error) error {
	code, refused := completionCode(err)
	if !refused {
		return fmt.Errorf("%w: %s", drivers.ErrUnreachable, words(err))
	}
	switch code {
	case 0xc0, 0xc4, 0xd0, 0xd1, 0xd2, 0xd5: // busy, out of space, updating, initialising, not in this state
		return fmt.Errorf("%w: %s", drivers.ErrBusy, words(err))
	case 0xc3, 0xce, 0xd3, 0xff: // timeout, no response, destination unavailable, unspecified
		return fmt.Errorf("%w: %s", drivers.ErrUnreachable, words(err))
	case 0x80, 0xc1, 0xc9, 0xcc, 0xd6: // no such parameter, command, value or function
		return fmt.Errorf("%w: %s", drivers.ErrUnsupported, words(err))
	case types.CodeInsufficientPrivilege:
		return fmt.Errorf("%s; check driver_info %s", words(err), keyPrivilege)
	default:
		return errors.New(words(err))
	}
}

func words(err error) string {
	return driverinfo.Scrub(err.Error(), maxWords)
}
