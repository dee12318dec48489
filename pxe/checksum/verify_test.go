package checksum

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVerifyKnowsEveryAlgorithm(t *testing.T) {
	// The digests of "abc", from the algorithms' standards.
	digests := []string{
		"900150983cd24fb0d6963f7d28e17f72",
		"a9993e364706816aba3e25717850c26c9cd0d89d",
		"23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7",
		"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
		"cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed8086072ba1e7cc2358baeca134c825a7",
		"ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f",
	}
	require.Len(t, digests, len(algorithms))
	for _, digest := range digests {
		sum, err := Parse("", digest)
		require.NoError(t, err)
		require.NoError(t, sum.Verify(strings.NewReader("abc")))
		require.ErrorContains(t, sum.Verify(strings.NewReader("abd")), "checksum mismatch")
	}
}
