package socat

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for text, host := range map[string]string{
		"192.0.2.1:10-12": "192.0.2.1", " 192.0.2.1:10:12\r\n": "192.0.2.1", "TCP://Host.example:10 - 11, 12/": "host.example",
		"[2001:db8::1]:10:10,11:12": "2001:db8::1",
	} {
		var address Address
		require.NoError(t, address.Set(text), text)
		assert.Equal(t, host, address.Host)
		assert.Equal(t, []int{10, 11, 12}, address.ports)
	}
	for text, says := range map[string]string{
		"192.0.2.1": "such as", "10000-10999": "such as", "10000:10999": "such as", ":10-12": "such as", "::1:10-12": "such as",
		"h:10-": "such as", "0.0.0.0:10-12": "cannot connect", "[::]:10-12": "cannot connect", "h:12-10": "rising",
		"h:0-10": "rising", "h:10-65536": "rising",
	} {
		assert.ErrorContains(t, new(Address).Set(text), says, text)
	}
}

func TestAnAcceptedAddressHasAHostAndValidPorts(t *testing.T) {
	t.Parallel()
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"h", ":", ":", "-", ",", "[", "]", " ", "0", "7", "99", "65535"}
	for range 5000 {
		text := "h"
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		var address Address
		if address.Set(text) == nil {
			require.NotEmpty(t, address.Host, text)
			require.Positive(t, address.ports[0], text)
			require.LessOrEqual(t, address.ports[len(address.ports)-1], 65535, text)
		}
	}
}
