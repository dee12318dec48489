package ipmi

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// echoingLink has the default timings, and a peer that works on one datagram at a time. It needs synctest's clock.
func echoingLink(t *testing.T, takes time.Duration) (*link, *atomic.Int32) {
	t.Helper()
	ours, theirs := net.Pipe()
	queue, received := make(chan byte, 100), new(atomic.Int32)
	var peer sync.WaitGroup
	peer.Go(func() {
		defer close(queue)
		for datagram := []byte{0}; ; queue <- datagram[0] {
			if _, err := theirs.Read(datagram); err != nil {
				return
			}
			received.Add(1)
		}
	})
	peer.Go(func() {
		for datagram := range queue {
			time.Sleep(takes)
			_, _ = theirs.Write([]byte{datagram})
		}
	})
	t.Cleanup(func() {
		_ = ours.Close()
		peer.Wait()
	})
	return &link{Conn: ours, timeout: defaultTimeout, interval: resendInterval}, received
}

func echo(value byte, once bool) exchange {
	return exchange{
		once:     once,
		request:  func() ([]byte, error) { return []byte{value}, nil },
		answered: func(datagram []byte) bool { return datagram[0] == value },
	}
}

func TestASlowBMCIsWaitedFor(t *testing.T) {
	t.Parallel()
	for _, takes := range []time.Duration{7 * time.Second, 11 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			l, _ := echoingLink(t, takes)
			for value := range byte(6) {
				require.NoError(t, l.exchange(t.Context(), echo(value, value%2 == 1)),
					"behind the copies of earlier requests")
			}
		})
	}
}

func TestSilenceEndsAfterTheTimeout(t *testing.T) {
	t.Parallel()
	for once, copies := range map[bool]int32{false: 3, true: 1} {
		synctest.Test(t, func(t *testing.T) {
			l, received := echoingLink(t, time.Hour)
			started := time.Now()
			require.ErrorIs(t, l.exchange(t.Context(), echo(1, once)), errNoAnswer)
			require.Equal(t, []any{12 * time.Second, copies}, []any{time.Since(started), received.Load()})
		})
	}
}

func TestAClosedPortFailsAtOnce(t *testing.T) {
	t.Parallel()
	// A socket that is connected elsewhere keeps the port from others, and refuses our datagrams.
	other := startBMC(t, loopback, nil)
	taken, err := net.Dial("udp", other.LocalAddr().String())
	require.NoError(t, err)
	defer taken.Close()
	machine := machineAt(t, taken.LocalAddr(), nil)
	machine.Timeout, machine.resendInterval = time.Hour, time.Hour
	_, err = machine.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnreachable)
	require.ErrorContains(t, err, "refused")
}

func TestAnyOneAnswerMayBeLost(t *testing.T) {
	t.Parallel()
	for lost := range int32(7) {
		var sent atomic.Int32
		b := startBMC(t, loopback, func(b *testBMC) {
			b.alter = func(datagram []byte) [][]byte {
				if sent.Add(1) == lost+1 {
					return nil
				}
				return [][]byte{datagram}
			}
		})
		machine := machineAt(t, b.LocalAddr(), map[string]any{keySuite: 17})
		machine.resendInterval = 200 * time.Millisecond
		_, err := machine.PowerState(t.Context())
		require.NoError(t, err, "answer %d", lost)
	}
}

func TestASuiteThatIsIgnoredIsPassedOver(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, func(b *testBMC) {
		offering(3)(b)
		b.alter = func(datagram []byte) [][]byte {
			got := new(lanplus).openPayload(types.PayloadTypeRmcpOpenSessionResponse, datagram)
			if got != nil && got[1] != 0 {
				return nil
			}
			return [][]byte{datagram}
		}
	})
	machine := machineAt(t, b.LocalAddr(), nil)
	machine.Timeout, machine.resendInterval = time.Hour, 200*time.Millisecond
	_, err := machine.PowerState(t.Context())
	require.NoError(t, err)
}

func TestASuiteThatIsSlowIsTriedAgain(t *testing.T) {
	t.Parallel()
	var refused atomic.Bool
	b := startBMC(t, loopback, func(b *testBMC) {
		offering(17)(b)
		b.alter = func(datagram []byte) [][]byte {
			if got := new(lanplus).openPayload(types.PayloadTypeRmcpOpenSessionResponse, datagram); got != nil {
				if refused.CompareAndSwap(false, got[1] != 0); !refused.Load() {
					return nil
				}
			}
			return [][]byte{datagram}
		}
	})
	machine := machineAt(t, b.LocalAddr(), nil)
	machine.resendInterval = 200 * time.Millisecond
	_, err := machine.PowerState(t.Context())
	require.NoError(t, err)
}

// losingAnswerTo carries out a command, calls then, and drops the answer.
func losingAnswerTo(command types.Command, then func()) func(*testBMC) {
	return func(b *testBMC) {
		var lose atomic.Bool
		b.answer = func(got types.Command, _ []byte) (types.CompletionCode, bool) {
			if lose.Store(got == command); got == command {
				then()
			}
			return types.CodeOK, false
		}
		b.alter = func(datagram []byte) [][]byte {
			if lose.Swap(false) {
				return nil
			}
			return [][]byte{datagram}
		}
	}
}

func TestAWriteWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	powerOn := RawRequest{NetFn: 0x00, Command: 0x02, Data: []byte{1}}
	const unconfirmed = "may have run"
	for name, test := range map[string]struct {
		command types.Command
		write   func(context.Context, *Machine) error
		says    string
	}{
		"power on is looked at": {types.CommandChassisControl, func(ctx context.Context, m *Machine) error {
			return m.SetPower(ctx, drivers.SwitchOn)
		}, ""},
		"a cold reset needs no answer": {types.CommandColdReset, func(ctx context.Context, m *Machine) error {
			return m.ResetBMC(ctx, false)
		}, ""},
		"a warm reset": {types.CommandWarmReset, func(ctx context.Context, m *Machine) error {
			return m.ResetBMC(ctx, true)
		}, unconfirmed},
		"a raw command": {types.CommandChassisControl, func(ctx context.Context, m *Machine) error {
			_, err := m.SendRaw(ctx, powerOn)
			return err
		}, unconfirmed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBMC(t, loopback, losingAnswerTo(test.command, func() {}))
			machine := machineAt(t, b.LocalAddr(), nil)
			machine.Timeout, machine.resendInterval = 2*time.Second, time.Second
			err := test.write(t.Context(), machine)
			require.Len(t, b.sent(test.command), 1)
			if test.says == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.says)
			require.False(t, drivers.Retryable(err))
		})
	}
}

func TestARawCommandIsRetryableOnlyIfItDidNotRun(t *testing.T) {
	t.Parallel()
	raw := RawRequest{NetFn: 0x00, Command: 0x02, Data: []byte{1}}
	for code, retryable := range map[types.CompletionCode]bool{0xc0: true, 0xc3: false, 0xff: false, 0xcc: false} {
		b := startBMC(t, loopback, refusing(types.CommandChassisControl, code))
		_, err := machineAt(t, b.LocalAddr(), nil).SendRaw(t.Context(), raw)
		require.Error(t, err)
		require.Equal(t, retryable, drivers.Retryable(err), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	b := startBMC(t, loopback, losingAnswerTo(types.CommandChassisControl, cancel))
	_, err := machineAt(t, b.LocalAddr(), nil).SendRaw(ctx, raw)
	require.ErrorContains(t, err, "may have run")
	require.False(t, drivers.Retryable(err))
}
