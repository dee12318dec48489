package redact

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const streamToken = "Zq8-Lw3_Xk7vPn2RmT5yHc9BfJ4sGd6A"

func newStream() *Stream {
	s := &Stream{}
	s.Hide([]string{"calvin", "open sesame 9", "password", "1234", strings.Repeat("long secret ", 30)},
		[]string{streamToken, ""})
	return s
}

func TestStreamHidesASecretHoweverItIsSplit(t *testing.T) {
	for given, want := range map[string]string{
		"token=" + streamToken + " quiet":                               "token=****** quiet",
		streamToken[:5] + "\r\n" + streamToken[5:] + ".":                "******\r\n.",
		streamToken[:15] + "[  1.5] usb\r\n" + streamToken[15:]:         "******[  1.5] usb\r\n******",
		"cal\x1b[0m\x1b[3;1Hv\x00in, open sesame 9.":                    "******\x1b[0m\x1b[3;1H\x00, ******  .",
		"\x1bcalvin \x1b]0;calvin\a":                                    "\x1b****** \x1b]0;******\a",
		"password 1234 calm calvi\xff \x1b[":                            "password 1234 calm calvi\xff \x1b[",
		"cut off: open ses":                                             "cut off: ****** ",
		strings.ReplaceAll(strings.Repeat("long secret ", 30), " ", ""): "******",
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for largest := 1; largest < 100; largest += 3 {
			s, shown := newStream(), ""
			for rest := given; rest != ""; {
				size := min(1+random.IntN(largest), len(rest))
				shown, rest = shown+string(s.Next([]byte(rest[:size]))), rest[size:]
			}
			require.Equal(t, want, shown+string(s.End()), "%q in pieces of up to %d", given, largest)
		}
	}
}

func TestAPauseLetsOnlyAFewCharactersOfASecretThrough(t *testing.T) {
	s, shown := newStream(), ""
	for _, key := range "cat " + streamToken + "." {
		if shown += string(s.Next([]byte{byte(key)})) + string(s.Pause()); key == 'c' && len(shown) < 2 {
			assert.Equal(t, "c", shown, "an echo is not held back")
		}
	}
	assert.Equal(t, "cat Zq8******.", shown)
}

func TestStreamHoldsLittleBack(t *testing.T) {
	s := newStream()
	assert.Empty(t, s.Next([]byte("calvi")))
	assert.Equal(t, Mask, strings.TrimSpace(string(s.Next([]byte(strings.Repeat(" ", maxHeld))))))
	assert.Empty(t, s.held)
}

func BenchmarkStream(b *testing.B) {
	s := &Stream{}
	s.Hide([]string{"open sesame 9"}, []string{streamToken, "9f86d081884c7d659a2feaa0c55ad015"})
	output := []byte(strings.Repeat("[   12.345678] pcieport 0000:00:1c.0: AER: Corrected error received\r\n", 170))
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		s.Next(output)
	}
}
