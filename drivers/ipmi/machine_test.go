package ipmi

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const loopback = "127.0.0.1:0"

func offering(suite types.CipherSuiteID) func(*testBMC) {
	return func(b *testBMC) { b.SetCipherSuites([]types.CipherSuiteID{suite}) }
}

const longPassword = "0123456789abcdefghijklm"

func withPassword(password string) func(*testBMC) {
	return func(b *testBMC) {
		_ = b.Users.Update(2, func(user *bmc.User) error {
			user.SetPassword([]byte(password))
			return nil
		})
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		setUp func(*testBMC)
		info  map[string]any
		kind  error
		says  string
	}{
		"suite 17 is found":          {setUp: offering(17)},
		"suite 3 is found":           {setUp: offering(3)},
		"version 1.5":                {info: map[string]any{keyVersion: "1.5"}},
		"a named suite is the only":  {setUp: offering(3), info: map[string]any{keySuite: 17}, says: keySuite},
		"wrong password":             {info: map[string]any{keyPassword: "wrong word"}, kind: drivers.ErrCredentials, says: keyPassword},
		"wrong password in 1.5":      {info: map[string]any{keyPassword: "wrong word", keyVersion: "1.5"}, kind: drivers.ErrCredentials, says: keyPassword},
		"unknown user":               {info: map[string]any{keyUsername: "nobody"}, kind: drivers.ErrCredentials, says: keyUsername},
		"unknown user in 1.5":        {info: map[string]any{keyUsername: "nobody", keyVersion: "1.5"}, kind: drivers.ErrCredentials, says: keyUsername},
		"a password cut to 20 bytes": {setUp: withPassword(longPassword[:20]), info: map[string]any{keyPassword: longPassword}},
		"the cut is named":           {info: map[string]any{keyPassword: longPassword}, kind: drivers.ErrCredentials, says: "first 20 bytes"},
		"a password with a newline":  {info: map[string]any{keyPassword: testPassword + "\n"}},
		"suite 0 prefers a real one": {setUp: offering(3), info: map[string]any{keySuite: 0}},
		"as an operator":             {info: map[string]any{keyPrivilege: "operator"}},
		"as a user":                  {info: map[string]any{keyPrivilege: "user"}},
		"every answer comes twice":   {setUp: func(b *testBMC) { b.alter = func(d []byte) [][]byte { return [][]byte{d, d} } }},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBMC(t, loopback, test.setUp)
			machine := machineAt(t, b.LocalAddr(), test.info)
			state, err := machine.PowerState(t.Context())
			if test.says == "" {
				require.NoError(t, err)
				require.Equal(t, drivers.PowerOff, state)
				require.NotEmpty(t, b.sent(types.CommandCloseSession))
				return
			}
			require.ErrorContains(t, err, test.says)
			require.ErrorContains(t, err, b.LocalAddr().String())
			require.NotContains(t, err.Error(), "wrong word")
			require.False(t, drivers.Retryable(err), err)
			if test.kind != nil {
				require.ErrorIs(t, err, test.kind)
				require.Len(t, b.sent(types.CommandGetChannelAuthCapabilities), 1, "a refused login is not repeated")
			}
		})
	}
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	b := startBMC(t, "[::1]:0", nil)
	identity, err := machineAt(t, b.LocalAddr(), nil).Identify(t.Context())
	require.NoError(t, err)
	require.Equal(t, drivers.Identity{Machine: "ipmi://" + b.LocalAddr().String(), Vendor: "Dell"}, identity)
}

func TestPowerActionsSendTheirControls(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, func(b *testBMC) {
		b.answer = func(command types.Command, data []byte) (types.CompletionCode, bool) {
			return types.CodeOK, command == types.CommandChassisControl && data[0] == 4 // The server has no NMI.
		}
	})
	machine := machineAt(t, b.LocalAddr(), nil)
	require.NoError(t, machine.SetPower(t.Context(), drivers.ShutDown), "and sends nothing")
	require.ErrorContains(t, machine.SetPower(t.Context(), drivers.InjectNMI), "the machine is off")
	for _, action := range []drivers.PowerAction{drivers.SwitchOn, drivers.InjectNMI, drivers.Restart, drivers.ShutDown,
		drivers.SwitchOff} {
		require.NoError(t, machine.SetPower(t.Context(), action))
	}
	require.ErrorIs(t, machine.SetPower(t.Context(), drivers.SoftRestart), drivers.ErrUnsupported)
	require.Equal(t, [][]byte{{1}, {4}, {3}, {5}, {0}}, b.sent(types.CommandChassisControl))
	b.requireNoSession(t)
}

func TestRefusedControls(t *testing.T) {
	t.Parallel()
	for code, kind := range map[types.CompletionCode]error{
		0xc0: drivers.ErrBusy, 0xd2: drivers.ErrBusy, 0xd5: drivers.ErrBusy, 0xc3: drivers.ErrUnreachable,
		0xc1: drivers.ErrUnsupported,
	} {
		b := startBMC(t, loopback, refusing(types.CommandChassisControl, code))
		machine := machineAt(t, b.LocalAddr(), nil)
		require.ErrorIs(t, machine.SetPower(t.Context(), drivers.SwitchOn), kind)
		require.NoError(t, machine.SetPower(t.Context(), drivers.SwitchOff), "it is off already")
		b.requireNoSession(t)
	}
}

func TestBootFlags(t *testing.T) {
	t.Parallel()
	const uefi, bios = drivers.BootModeUEFI, drivers.BootModeBIOS
	tests := map[string]struct {
		want   drivers.BootOverride
		vendor uint32
		bytes  []byte
	}{
		"BIOS once":            {want: drivers.BootOverride{Device: drivers.BootPXE, Mode: bios}, bytes: []byte{0x80, 0x04}},
		"BIOS persistent":      {want: drivers.BootOverride{Device: drivers.BootCD, Mode: bios, Persistent: true}, bytes: []byte{0xc0, 0x14}},
		"UEFI once":            {want: drivers.BootOverride{Device: drivers.BootSetup, Mode: uefi}, bytes: []byte{0xa0, 0x18}},
		"UEFI persistent":      {want: drivers.BootOverride{Device: drivers.BootDisk, Mode: uefi, Persistent: true}, bytes: []byte{0xe0, 0x08}},
		"Supermicro UEFI disk": {want: drivers.BootOverride{Device: drivers.BootDisk, Mode: uefi}, vendor: 10876, bytes: []byte{0xa0, 0x24}},
		"Supermicro BIOS disk": {want: drivers.BootOverride{Device: drivers.BootDisk, Mode: bios}, vendor: 10876, bytes: []byte{0x80, 0x08}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBMC(t, loopback, func(b *testBMC) {
				b.Info.ManufacturerID = test.vendor
				b.answer = func(command types.Command, data []byte) (types.CompletionCode, bool) {
					return types.CodeOK, command == types.CommandSetSystemBootOptions && data[0] == paramProgress
				}
			})
			machine := machineAt(t, b.LocalAddr(), nil)
			holds, err := machine.SetBootOverride(t.Context(), test.want)
			require.NoError(t, err)
			require.Equal(t, test.want, holds)
			flags := slices.Concat([]byte{5}, test.bytes, []byte{0, 0, 0})
			writes := map[drivers.BootMode][][]byte{
				uefi: {{3, 8}, flags}, bios: {{3, 8}, {0, 1}, {4, 1, 1}, flags, {0, 2}, {0, 0}},
			}
			require.Equal(t, writes[test.want.Mode], b.sent(types.CommandSetSystemBootOptions))

			holds, err = machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootSafe})
			require.NoError(t, err)
			require.Equal(t, drivers.BootOverride{Device: drivers.BootSafe, Mode: test.want.Mode}, holds,
				"the mode stays")
		})
	}
}

func TestBootOptionsOfTheNode(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, nil)
	machine := machineAt(t, b.LocalAddr(), map[string]any{keyForceBoot: "True", keyBootTimeout: "false"})
	holds, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{
		Device: drivers.BootPXE, Persistent: true, Mode: drivers.BootModeUEFI,
	})
	require.NoError(t, err)
	require.False(t, holds.Persistent)
	require.Equal(t, [][]byte{{5, 0xa0, 0x04, 0, 0, 0}}, b.sent(types.CommandSetSystemBootOptions))
}

func TestIgnoredOverrideIsShown(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, refusing(types.CommandSetSystemBootOptions, types.CodeOK))
	require.NoError(t, b.HAL().Chassis().SetBootFlags(t.Context(), &types.BootOptionParam_BootFlags{}))
	machine := machineAt(t, b.LocalAddr(), nil)
	holds, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootPXE})
	require.NoError(t, err)
	require.Equal(t, drivers.BootOverride{}, holds)
	_, err = machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootUEFIHTTP})
	require.ErrorIs(t, err, drivers.ErrUnsupported)
}

func TestOnlyTheBootFlagsMustBeAccepted(t *testing.T) {
	t.Parallel()
	for _, code := range []types.CompletionCode{0x80, 0xc1, 0xff} {
		b := startBMC(t, loopback, func(b *testBMC) {
			b.answer = func(command types.Command, data []byte) (types.CompletionCode, bool) {
				optional := command == types.CommandSetSystemBootOptions && data[0] != paramBootFlags
				return code, optional || command == types.CommandGetSystemBootOptions ||
					command == types.CommandGetDeviceID
			}
		})
		for _, mode := range []drivers.BootMode{drivers.BootModeUnknown, drivers.BootModeBIOS, drivers.BootModeUEFI} {
			want := drivers.BootOverride{Device: drivers.BootDisk, Persistent: true, Mode: mode}
			holds, err := machineAt(t, b.LocalAddr(), nil).SetBootOverride(t.Context(), want)
			require.NoError(t, err)
			require.Equal(t, drivers.BootOverride{Device: drivers.BootDisk, Persistent: true}, holds)
		}
		written := slices.DeleteFunc(b.sent(types.CommandSetSystemBootOptions), func(data []byte) bool {
			return data[0] != paramBootFlags
		})
		require.Len(t, written, 3)
	}
	b := startBMC(t, loopback, refusing(types.CommandSetSystemBootOptions, 0xcc))
	_, err := machineAt(t, b.LocalAddr(), nil).SetBootOverride(t.Context(),
		drivers.BootOverride{Device: drivers.BootPXE})
	require.ErrorContains(t, err, "0xcc")
}

func TestCancelledCallClosesItsSession(t *testing.T) {
	t.Parallel()
	for _, at := range []types.Command{types.CommandSetSessionPrivilegeLevel, types.CommandGetChassisStatus} {
		ctx, cancel := context.WithCancel(t.Context())
		b := startBMC(t, loopback, func(b *testBMC) {
			b.answer = func(command types.Command, _ []byte) (types.CompletionCode, bool) {
				if command == at {
					cancel()
				}
				return 0, false
			}
			b.alter = func(datagram []byte) [][]byte {
				if ctx.Err() != nil {
					return nil
				}
				return [][]byte{datagram}
			}
		})
		machine := machineAt(t, b.LocalAddr(), nil)
		machine.resendInterval = time.Hour
		_, err := machine.PowerState(ctx)
		require.ErrorIs(t, err, context.Canceled)
		b.requireNoSession(t)
	}
}

func TestSilentBMC(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, func(b *testBMC) { b.alter = func([]byte) [][]byte { return nil } })
	machine := machineAt(t, b.LocalAddr(), nil)
	machine.Timeout = 50 * time.Millisecond
	_, err := machine.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnreachable)
}

func TestDamagedDatagrams(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	b := startBMC(t, loopback, func(b *testBMC) {
		b.alter = func(datagram []byte) [][]byte {
			mu.Lock()
			defer mu.Unlock()
			if !encrypted(datagram) {
				return [][]byte{datagram[:random.IntN(len(datagram)-1)], datagram}
			}
			// An encrypted payload that is no whole number of blocks.
			damaged := slices.Clone(datagram)
			damaged[14] = byte(1 + random.IntN(15) + 16*random.IntN(2))
			flipped := slices.Clone(datagram)
			flipped[16+7] ^= 1 // Through the cipher's initial vector, this would turn the power bit on.
			return [][]byte{damaged, flipped, datagram}
		}
	})
	for range 20 {
		state, err := machineAt(t, b.LocalAddr(), nil).PowerState(t.Context())
		require.NoError(t, err)
		require.Equal(t, drivers.PowerOff, state)
	}
}
