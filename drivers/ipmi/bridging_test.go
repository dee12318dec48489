package ipmi

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func bridged(kind string, more map[string]any) map[string]any {
	info := map[string]any{
		keyBridging: kind, keyTransitChannel: 0, keyTransitAddress: "0x82", keyTargetChannel: 7,
		keyTargetAddress: "0x72",
	}
	maps.Copy(info, more)
	return info
}

func parseBridged(kind string, more map[string]any) (Config, error) {
	info := bridged(kind, more)
	info[keyAddress] = "bmc"
	return ParseConfig(info)
}

func TestBridgedMachinesHaveTheirOwnNames(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		kind string
		more map[string]any
		path string
	}{
		{"no", nil, ""},
		{"False", map[string]any{keyTargetAddress: "left over"}, ""},
		{"single", nil, "/7/0x72"},
		{" Single", map[string]any{keyTargetChannel: "0x07", keyTargetAddress: json.Number("114"),
			keyLocalAddress: "0X22"}, "/7/0x72"},
		{"single", map[string]any{keyTargetAddress: "0x74"}, "/7/0x74"},
		{"single", map[string]any{keyTargetChannel: 0, keyTargetAddress: "0x20"}, ""},
		{"single", map[string]any{keyTargetAddress: "0x20", keyLocalAddress: "0x82"}, "/7/0x20"},
		{"dual", nil, "/0/0x82/7/0x72"},
		{"dual", map[string]any{keyTransitAddress: "0x84"}, "/0/0x84/7/0x72"},
		{"dual", map[string]any{keyTransitAddress: "0x20"}, "/7/0x72"},
	} {
		config, err := parseBridged(test.kind, test.more)
		require.NoError(t, err, test)
		require.Equal(t, "ipmi://bmc:623"+test.path, config.MachineIdentity(), test)
	}
}

func TestBadBridgingNamesTheKey(t *testing.T) {
	t.Parallel()
	for key, values := range map[string][]any{
		keyTargetChannel: {nil, 16, "seven"}, keyTargetAddress: {"", "0x100", "7a", "0x20", 0},
		keyTransitChannel: {nil, -1}, keyTransitAddress: {nil, []any{1}}, keyLocalAddress: {"here"},
	} {
		for _, value := range values {
			_, err := parseBridged("dual", map[string]any{key: value})
			require.ErrorContains(t, err, "driver_info "+key, value)
		}
	}
}

// replyTo builds the answer to an encoded request.
func replyTo(message []byte, code types.CompletionCode, data ...byte) []byte {
	return slices.Concat(
		withChecksum([]byte{message[3], message[1] + 4}),
		withChecksum(append([]byte{message[0], message[4], message[5], byte(code)}, data...)),
	)
}

func inner(message []byte) []byte { return message[7 : len(message)-1] }

// nestingBridge passes a Send Message down to a machine that is on, and wraps each answer in the one before.
func nestingBridge(data []byte) ([]byte, types.CompletionCode) {
	message := data[1:]
	if message[5] != types.CommandSendMessage.ID {
		return replyTo(message, types.CodeOK, 1, 0, 0), types.CodeOK
	}
	answer, code := nestingBridge(message[6 : len(message)-1])
	return replyTo(message, code, answer...), types.CodeOK
}

// The bytes are the data of the Send Message that ipmitool 1.8.19 sent to this BMC for "power status".
func TestBridgedRequestsAreIPMITools(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		version, kind string
		sequence      byte
		bytes         string
	}{
		{"1.5", "dual", 9, "40 82 18 66 22 24 34 47 72 00 8e 22 24 01 b9 3f"},
		{"1.5", "single", 9, "47 72 00 8e 22 24 01 b9"},
		{"2.0", "dual", 6, "40 82 18 66 81 18 34 47 72 00 8e 22 18 01 c5 ec"},
		{"2.0", "single", 6, "47 72 00 8e 81 18 01 66"},
	} {
		b := startBMC(t, loopback, func(b *testBMC) { b.bridge = nestingBridge })
		machine := machineAt(t, b.LocalAddr(), bridged(test.kind,
			map[string]any{keyVersion: test.version, keyLocalAddress: "0x22"}))
		want, err := hex.DecodeString(strings.ReplaceAll(test.bytes, " ", ""))
		require.NoError(t, err)
		message := request{command: types.CommandGetChassisStatus, sequence: test.sequence,
			route: machine.config.route}.encode()
		require.Equal(t, want, message[6:len(message)-1], test)

		state, err := machine.PowerState(t.Context())
		require.NoError(t, err)
		require.Equal(t, drivers.PowerOn, state, "the bridge's own machine is off")
		require.Len(t, b.sent(types.CommandSendMessage), 1, "the login and logout are not bridged")
	}
}

func TestBridgedAnswers(t *testing.T) {
	t.Parallel()
	config, err := parseBridged("dual", nil)
	require.NoError(t, err)
	r := request{command: types.CommandGetChassisStatus, sequence: 9, route: config.route}
	toBMC := r.encode()
	toTransit := inner(toBMC)
	toTarget := inner(toTransit)
	final := replyTo(toTarget, 0, 1, 2, 3)

	earlier := r
	earlier.sequence--
	for name, message := range map[string][]byte{
		"the BMC's acknowledgement":     replyTo(toBMC, 0),
		"the transit's acknowledgement": replyTo(toTransit, 0),
		"both in one":                   replyTo(toBMC, 0, replyTo(toTransit, 0)...),
		"a copy under way":              replyTo(toBMC, codeDuplicate),
		"an earlier request's":          replyTo(inner(inner(earlier.encode())), 0, 1, 2, 3),
	} {
		_, found := r.answerIn(message)
		require.False(t, found, name)
	}
	for _, message := range [][]byte{final, replyTo(toTransit, 0, final...),
		replyTo(toBMC, 0, replyTo(toTransit, 0, final...)...)} {
		got, found := r.answerIn(message)
		require.True(t, found)
		require.Equal(t, []any{[]byte{1, 2, 3}, false}, []any{got.data, got.fromBridge})
	}
	got, found := r.answerIn(replyTo(toBMC, 0, replyTo(toTransit, 0x83)...))
	require.Equal(t, []any{true, true, types.CompletionCode(0x83)}, []any{found, got.fromBridge, got.code})
}

func TestABridgesRefusalIsNotTheMachines(t *testing.T) {
	t.Parallel()
	b := startBMC(t, loopback, func(b *testBMC) {
		b.bridge = func([]byte) ([]byte, types.CompletionCode) { return nil, 0xcc }
	})
	_, err := machineAt(t, b.LocalAddr(), bridged("single", nil)).Identify(t.Context())
	require.ErrorContains(t, err, keyBridging)
	require.False(t, drivers.Retryable(err))
}

func TestMangledDatagramsAreSurvived(t *testing.T) {
	t.Parallel()
	config, err := parseBridged("dual", nil)
	require.NoError(t, err)
	r := request{command: types.CommandGetChassisStatus, route: config.route}
	reply, _ := nestingBridge(append([]byte{0}, r.encode()...))
	random, key := rand.New(rand.NewPCG(5, 6)), make([]byte, 20)
	framings := []framing{&lan{}, &lan{authType: types.AuthTypeMD5}}
	for _, suite := range cipherSuites {
		framings = append(framings, &lanplus{algorithms: algorithmsOf(suite), integrityKey: key, cryptKey: key})
	}
	for _, frames := range framings {
		whole, err := frames.seal(reply)
		require.NoError(t, err)
		require.Equal(t, reply, frames.open(whole))
		for range 3000 {
			mangled := slices.Clone(whole)
			for range random.IntN(4) {
				mangled[random.IntN(len(mangled))] = byte(random.IntN(256))
			}
			end := min(random.IntN(2*len(whole)), len(whole))
			require.NotPanics(t, func() { r.answerIn(frames.open(mangled[:end:end])) })
		}
	}
}
