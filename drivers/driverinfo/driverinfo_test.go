package driverinfo

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReader(t *testing.T) {
	t.Parallel()
	info := NewReader(map[string]any{
		"spaced": " a ", "yes": "Yes ", "zero": json.Number("0"), "port": " 623", "float": 623.0, "choice": "BASIC",
		"empty": "", "null": nil,
	})
	require.Equal(t, "a", info.Text("spaced"))
	require.Equal(t, " a ", info.Secret("spaced"))
	require.True(t, info.Bool("yes", false))
	require.False(t, info.Bool("zero", true))
	require.True(t, info.Bool("empty", true))
	require.Equal(t, []int{623, 623, 7}, []int{
		info.Int("port", 7, 1, 999), info.Int("float", 7, 1, 999), info.Int("null", 7, 1, 999),
	})
	require.Equal(t, "basic", info.Choice("choice", "auto", "basic"))
	require.Equal(t, "auto", info.Choice("missing", "auto", "basic"))
	require.NoError(t, info.Err())

	info.Int("zero", 7, 1, 999)
	info.Choice("spaced", "auto", "basic")
	require.EqualError(t, info.Err(),
		`driver_info zero must be a whole number from 1 to 999, not "0"; driver_info spaced must be one of auto, basic, not "a"`)
}

func checkHost(t *testing.T, text string) {
	t.Helper()
	if host, port, err := SplitHost(text); err == nil {
		sameHost, samePort, err := SplitHost(JoinHost(host, port))
		require.NoError(t, err, text)
		require.Equal(t, []any{host, port}, []any{sameHost, samePort}, text)
		require.False(t, strings.ContainsAny(host, " /@?#[]"), text)
	}
}

func TestCanonicalHostsParseToThemselves(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"[", "]", ":", "::", ".", "%", "%25", "1", "623", "fe80", "Bmc", "192.0.2.1", "/", " "}
	for range 20000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		checkHost(t, text.String())
	}
}

func FuzzSplitHost(f *testing.F) {
	f.Add("[fe80::1%25eth0]:623")
	f.Add("bmc.example.")
	f.Fuzz(checkHost)
}
