package ipmi

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// loopedPort is a serial port that prints what is typed, and takes at most 100 characters at once.
type loopedPort struct {
	mu     sync.Mutex
	unread []byte
}

func (p *loopedPort) Write(typed []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := min(len(typed), 100)
	p.unread = append(p.unread, typed[:n]...)
	return n, nil
}

func (p *loopedPort) ReadAvailable(buffer []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := copy(buffer, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (*loopedPort) SendBreak(context.Context) error { return nil }
func (*loopedPort) Close() error                    { return nil }

func startConsoleBMC(t *testing.T, port hal.ConsoleConn, setUp func(*testBMC)) *testBMC {
	t.Helper()
	return startBMC(t, loopback, func(b *testBMC) {
		hardware := mock.New()
		hardware.SetConsole(&mock.Console{Conn: port})
		b.SOL = bmc.NewSOLStore(hardware, b.Clock())
		b.Sessions.SetOnRemove(b.SOL.DeactivateBySession)
		_ = b.SOL.Config().SetParam(4, []byte{7, 10}) // seven retries, 100 ms apart
		if setUp != nil {
			setUp(b)
		}
	})
}

func isSOL(datagram []byte) bool {
	return types.AuthType(datagram[4]) == types.AuthTypeRMCPPlus &&
		types.PayloadType(datagram[5]&payloadMask) == types.PayloadTypeSOL
}

func TestConsoleIsIntactOverABadNetwork(t *testing.T) {
	t.Parallel()
	b := startConsoleBMC(t, &loopedPort{}, nil)
	random := rand.New(rand.NewPCG(1, 6))
	machine := machineAt(t, startRelay(t, b.LocalAddr(), func(_ bool, datagram []byte) int {
		if !isSOL(datagram) {
			return 1
		}
		return []int{0, 2, 3, 1, 1, 1, 1, 1, 1, 1}[random.IntN(10)]
	}), nil)
	console := openConsole(t, machine, "")
	requireCarries(t, console, console, everyByte(2000))
	require.NoError(t, console.Close())
	b.requireNoSession(t)
	_, err := console.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
	_, err = console.Write([]byte("late"))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestOutputWaitsForASlowReader(t *testing.T) {
	t.Parallel()
	printed := everyByte(2 * unreadPackets * maxSOLCharacters)
	b := startConsoleBMC(t, &loopedPort{unread: slices.Clone(printed)}, func(b *testBMC) {
		_ = b.SOL.Config().SetParam(4, []byte{7, 255})
	})
	console := openConsole(t, machineAt(t, b.LocalAddr(), nil), "")
	require.Eventually(t, func() bool { return len(console.printed) == unreadPackets }, 2*time.Minute, time.Millisecond)
	got := make([]byte, len(printed))
	_, err := io.ReadFull(console, got)
	require.NoError(t, err)
	assert.Equal(t, printed, got)
}

func TestAConsoleNoticesItsEnd(t *testing.T) {
	t.Parallel()
	var silent atomic.Bool
	b := startConsoleBMC(t, &loopedPort{}, func(b *testBMC) {
		b.alter = func(datagram []byte) [][]byte {
			if silent.Load() {
				return nil
			}
			return [][]byte{datagram}
		}
	})
	machine := machineAt(t, b.LocalAddr(), nil)
	console := openConsole(t, machine, "")
	takeByForce(t, machine)
	_, err := io.ReadAll(console)
	require.ErrorIs(t, err, errSOLEnded)

	machine.Timeout, machine.resendInterval, machine.keepaliveInterval = 2*time.Second, time.Second, time.Millisecond
	console = openConsole(t, machine, "")
	asked := len(b.sent(types.CommandGetPayloadInstanceInfo))
	require.Eventually(t, func() bool { return len(b.sent(types.CommandGetPayloadInstanceInfo)) > asked+3 },
		2*time.Minute, time.Millisecond, "the keepalive repeats")
	silent.Store(true)
	_, err = io.ReadAll(console)
	require.ErrorIs(t, err, errNoAnswer)
	require.True(t, drivers.Retryable(err))
}

func TestALostActivationIsNotMistakenForAnotherClient(t *testing.T) {
	t.Parallel()
	var lose, lost atomic.Bool
	b := startConsoleBMC(t, &loopedPort{}, func(b *testBMC) {
		b.answer = func(got types.Command, _ []byte) (types.CompletionCode, bool) {
			lose.Store(got == types.CommandActivatePayload && !lost.Swap(true))
			return types.CodeOK, false
		}
		b.alter = func(datagram []byte) [][]byte {
			if lose.Swap(false) {
				return nil
			}
			return [][]byte{datagram}
		}
	})
	machine := machineAt(t, b.LocalAddr(), nil)
	machine.resendInterval = 200 * time.Millisecond
	console := openConsole(t, machine, "")
	requireCarries(t, console, console, []byte("ours"))
}

func TestWhyAConsoleDoesNotOpen(t *testing.T) {
	t.Parallel()
	disabled := func(b *testBMC) { _ = b.SOL.Config().SetParam(solEnabledParameter, []byte{0}) }
	for says, test := range map[string]struct {
		info  map[string]any
		setUp func(*testBMC)
		kind  error
	}{
		keyVersion:    {map[string]any{keyVersion: "1.5"}, nil, drivers.ErrUnsupported},
		keyBridging:   {map[string]any{keyBridging: "single", keyTargetChannel: 0, keyTargetAddress: "0x72"}, nil, drivers.ErrUnsupported},
		keyPrivilege:  {map[string]any{keyPrivilege: "OPERATOR"}, nil, drivers.ErrUnsupported},
		keyPassword:   {map[string]any{keyPassword: "wrong"}, nil, drivers.ErrCredentials},
		"is disabled": {nil, disabled, drivers.ErrUnsupported},
	} {
		b := startConsoleBMC(t, &loopedPort{}, test.setUp)
		var logins atomic.Int32
		machine := machineAt(t, startRelay(t, b.LocalAddr(), func(_ bool, datagram []byte) int {
			if new(lanplus).openPayload(types.PayloadTypeRAKPMessage1, datagram) != nil {
				logins.Add(1)
			}
			return 1
		}), test.info)
		machine.resendInterval = time.Hour
		_, err := machine.OpenConsole(t.Context())
		assert.LessOrEqual(t, logins.Load(), int32(1))
		for _, err := range []error{err, machine.CheckConsole(t.Context())} {
			assert.ErrorIs(t, err, test.kind, says)
			assert.ErrorContains(t, err, says)
		}
		assert.Empty(t, b.sent(types.CommandDeactivatePayload))
	}
}

func TestAConsoleOnAnotherPortIsNamed(t *testing.T) {
	t.Parallel()
	b := startConsoleBMC(t, &loopedPort{}, nil)
	machine := machineAt(t, startRelay(t, b.LocalAddr(), func(_ bool, datagram []byte) int {
		if isSOL(datagram) {
			return 0
		}
		return 1
	}), nil)
	machine.Timeout = 2 * time.Second
	_, err := machine.OpenConsole(t.Context())
	_, port, _ := net.SplitHostPort(b.LocalAddr().String())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.ErrorContains(t, err, "UDP port "+port)
	b.requireNoSession(t)
}
