package ipmi

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutputIsDeliveredOnce(t *testing.T) {
	t.Parallel()
	var output solOutput
	var delivered string
	for _, arrives := range []struct {
		datagram uint32
		sequence byte
		text     string
	}{
		{1, 1, "a"}, {2, 1, "a"}, {3, 1, "ab"}, // resent, and resent with more
		{4, 2, "c"}, {3, 1, "ab"}, // overtaken
		{9, 7, "d"}, {10, 8, "d"}, // after a gap; the same text again
		{40, 8, "e"}, // after a gap of a whole round
	} {
		packet := solPacket{SequenceNumber: arrives.sequence, CharacterData: []byte(arrives.text)}
		if fresh, current := output.fresh(packet, arrives.datagram); current {
			delivered += string(fresh)
			ack, due := output.accept(packet, arrives.datagram, time.Unix(int64(arrives.datagram), 0))
			assert.True(t, due)
			assert.Equal(t, []byte{0, arrives.sequence, byte(len(arrives.text)), 0}, ack.Pack())
		}
	}
	assert.Equal(t, "abcdde", delivered)
}

func TestInputArrivesOnceWhateverTheBMCTakes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		typed, now := everyByte(300), time.Now()
		input := solInput{packetSize: 1 + random.IntN(maxSOLCharacters), unsent: typed}
		var arrived []byte
		var answer solPacket
		for len(input.unsent) > 0 {
			packet := input.next(now)
			require.NotZero(t, packet.SequenceNumber)
			if packet.SequenceNumber != answer.AckedSequenceNumber {
				_, taken := input.answered(answer, now)
				require.False(t, taken, "a late copy of the last answer")
				count := random.IntN(len(packet.CharacterData) + 1)
				arrived = append(arrived, packet.CharacterData[:count]...)
				answer = solPacket{
					AckedSequenceNumber: packet.SequenceNumber, AcceptedCharacterCount: byte(count),
					NACK: count == 0 || random.IntN(2) == 0,
				}
			}
			if random.IntN(4) > 0 { // or the answer is lost
				input.answered(answer, now)
			}
		}
		require.Equal(t, typed, arrived)
	}
}

func TestInputIsNotOfferedForEver(t *testing.T) {
	t.Parallel()
	for nack, offers := range map[bool]int{false: 1, true: 1 + int(refusedLimit/refusedPause)} {
		input, now := solInput{packetSize: 10, unsent: []byte("reboot")}, time.Now()
		for range offers {
			require.NotEmpty(t, input.unsent)
			pause, _ := input.answered(solPacket{AckedSequenceNumber: input.next(now).SequenceNumber, NACK: nack}, now)
			now = now.Add(pause)
		}
		assert.Empty(t, input.unsent)
	}
}

func TestDamagedConsoleDatagramsAreHarmless(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for _, suite := range cipherSuites {
		frames := &lanplus{algorithms: algorithmsOf(suite), integrityKey: everyByte(256)[:20], cryptKey: everyByte(256)[:20]}
		for range 300 {
			packet := solPacket{SequenceNumber: 1, CharacterData: everyByte(256)[:1+random.IntN(maxSOLCharacters)]}
			datagram, err := frames.sealPayload(types.PayloadTypeSOL, packet.Pack())
			require.NoError(t, err)
			require.Equal(t, packet.Pack(), frames.openPayload(types.PayloadTypeSOL, datagram))

			damaged := slices.Clone(datagram)
			damaged[5] &^= byte(random.IntN(2)) * payloadSigned // Without a signature, the damage reaches the cipher.
			damaged[14] = byte(random.IntN(5) * 16)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			opened := frames.openPayload(types.PayloadTypeSOL, damaged[:random.IntN(len(damaged)+1)])
			require.Equal(t, len(opened) < solHeaderSize, packet.Unpack(opened) != nil)

			datagram[6]++
			require.Nil(t, frames.openPayload(types.PayloadTypeSOL, datagram), "another session's")
		}
	}
}
