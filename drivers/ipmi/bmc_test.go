package ipmi

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/transport/udp"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testPassword = "s3cret-word"

// testBMC is go-ipmi's own server, with a record of the commands and ways to misbehave.
type testBMC struct {
	*bmc.BMC
	*udp.Conn

	mu       sync.Mutex
	received map[types.Command][][]byte
	// answer may settle a command with a completion code in place of the server.
	answer func(command types.Command, data []byte) (types.CompletionCode, bool)
	// bridge answers Send Message.
	bridge func(data []byte) ([]byte, types.CompletionCode)
	// register adds commands that the server lacks.
	register func(*handlers.Registry)
	// alter turns each datagram that the server sends into any number of them.
	alter func(datagram []byte) [][]byte
}

func startBMC(t *testing.T, listen string, setUp func(*testBMC)) *testBMC {
	t.Helper()
	conn, err := udp.Listen(listen)
	require.NoError(t, err)
	b := &testBMC{
		BMC:      bmc.New(bmc.DeviceInfo{IPMIVersion: 0x20, ManufacturerID: 674}, [16]byte{1}, mock.New()),
		Conn:     conn,
		received: map[types.Command][][]byte{},
	}
	user, err := b.Users.Add(2, "admin")
	require.NoError(t, err)
	user.SetPassword([]byte(testPassword))
	user.Enabled = true
	user.ChannelAccess[1] = bmc.UserChannelAccess{MaxPrivilege: bmc.PrivilegeLevelAdministrator, Enabled: true}
	if setUp != nil {
		setUp(b)
	}

	registry := handlers.NewRegistry()
	registry.Use(func(next handlers.Handler) handlers.Handler {
		return handlers.HandlerFunc(func(ctx context.Context, h *handlers.HandlerContext, data []byte) ([]byte,
			types.CompletionCode, error) {
			b.mu.Lock()
			b.received[h.Command] = append(b.received[h.Command], slices.Clone(data))
			b.mu.Unlock()
			if b.answer != nil {
				if code, settled := b.answer(h.Command, data); settled {
					return nil, code, nil
				}
			}
			return next.Handle(ctx, h, data)
		})
	})
	handlers.RegisterAllHandlers(registry)
	if b.register != nil {
		b.register(registry)
	}
	if b.bridge != nil {
		registry.RegisterFunc(types.CommandSendMessage,
			func(_ context.Context, _ *handlers.HandlerContext, data []byte) ([]byte, types.CompletionCode, error) {
				answer, code := b.bridge(data)
				return answer, code, nil
			})
	}
	running := server.NewServer(b.BMC, b, server.WithHandlerRegistry(registry))
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = running.Serve(ctx) })
	t.Cleanup(func() {
		cancel()
		_ = running.Close()
		serving.Wait()
	})
	return b
}

func (b *testBMC) WriteTo(datagram []byte, to net.Addr) (int, error) {
	if b.alter == nil {
		return b.Conn.WriteTo(datagram, to)
	}
	for _, altered := range b.alter(slices.Clone(datagram)) {
		_, _ = b.Conn.WriteTo(altered, to)
	}
	return len(datagram), nil
}

func (b *testBMC) sent(command types.Command) [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.received[command])
}

func (b *testBMC) requireNoSession(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return b.Sessions.Count() == 0 }, 2*time.Minute, time.Millisecond)
}

func machineAt(t *testing.T, address net.Addr, more map[string]any) *Machine {
	t.Helper()
	info := map[string]any{keyAddress: address.String(), keyUsername: "admin", keyPassword: testPassword}
	maps.Copy(info, more)
	config, err := ParseConfig(info)
	require.NoError(t, err)
	return New(config)
}

func refusing(command types.Command, code types.CompletionCode) func(*testBMC) {
	return func(b *testBMC) {
		b.answer = func(got types.Command, _ []byte) (types.CompletionCode, bool) { return code, got == command }
	}
}

func encrypted(datagram []byte) bool {
	return types.AuthType(datagram[4]) == types.AuthTypeRMCPPlus && datagram[5]&payloadEncrypted != 0
}
