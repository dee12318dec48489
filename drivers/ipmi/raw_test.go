package ipmi

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseRaw(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"0x06 0x01 0x0a", " 0X6\t1  10\n", "Application 01 012", "0x06, 0x01, 0x0A"} {
		request, err := ParseRaw(text)
		require.NoError(t, err, text)
		require.Equal(t, RawRequest{NetFn: 6, Command: 1, Data: []byte{10}}, request, text)
	}
	for text, says := range map[string]string{
		"": "at least", "0x06": "at least", "0x06 0x01 0x100": "word 3", "06 0a": "word 2", "6 08": "word 2",
		"6 -1": "word 2",
		"6 0x": "word 2", "6 chassis": "word 2", "6 1 hunter2": "word 3", "0x07 1": "even", "0x40 1": "even",
		"6 1" + strings.Repeat(" 0", 257): "more than 256",
	} {
		_, err := ParseRaw(text)
		require.ErrorContains(t, err, says, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestParseRawReadsEverySpelling(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		values := []byte{byte(2 * random.IntN(32))}
		for range 1 + random.IntN(20) {
			values = append(values, byte(random.IntN(256)))
		}
		var text string
		for _, value := range values {
			text += fmt.Sprintf([]string{"%d ", "0x%x\t", "0X%02X, ", "0%o\n"}[random.IntN(4)], value)
		}
		request, err := ParseRaw(text)
		require.NoError(t, err, text)
		require.Equal(t, RawRequest{NetFn: values[0], Command: values[1], Data: values[2:]}, request, text)
	}
}
