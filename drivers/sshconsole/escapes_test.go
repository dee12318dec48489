package sshconsole

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestEscapesAreStripped(t *testing.T) {
	// A bar parts the writes.
	for name, test := range map[string]struct {
		kind        drivers.ConsoleKind
		typed, sent string
	}{
		"Dell's":                    {drivers.ConsoleDell, "a\x1cb|\x1c", "ab|"},
		"whole":                     {drivers.ConsoleHPE, "a\x1b(b", "ab"},
		"split":                     {drivers.ConsoleHPE, "a\x1b|(b", "a\x1b|b"},
		"split, and tried again":    {drivers.ConsoleLenovo, "\x1b|(||((|x(", "\x1b||||x("},
		"formed by the stripping":   {drivers.ConsoleLenovo, "\x1b\x1b((", ""},
		"formed by it, and split":   {drivers.ConsoleHPE, "\x1b|\x1b(|(", "\x1b||"},
		"a lone ESC goes at once":   {drivers.ConsoleHPE, "\x1b|\x1b", "\x1b|\x1b"},
		"arrows and function keys":  {drivers.ConsoleHPE, "\x1b[A\x1bOP\x1b|9", "\x1b[A\x1bOP\x1b|9"},
		"a plain bracket":           {drivers.ConsoleHPE, "f(x)", "f(x)"},
		"OpenBMC's keeps its Enter": {drivers.ConsoleOpenBMC, "a\r~.b\r|~|.", "a\rb\r|~|"},
		"a tilde elsewhere":         {drivers.ConsoleOpenBMC, "ls ~.\r~/x", "ls ~.\r~/x"},
	} {
		filter := escapeFilter{escapes: vendors[test.kind].escapes}
		var sent []string
		for keys := range strings.SplitSeq(test.typed, "|") {
			sent = append(sent, string(filter.strip([]byte(keys))))
		}
		assert.Equal(t, test.sent, strings.Join(sent, "|"), name)
	}
}

func TestNoInputFormsAnEscapeAndOtherInputIsUntouched(t *testing.T) {
	const alphabet = "\x1b\x1b((\x1c\r~.x"
	random := rand.New(rand.NewPCG(1, 2))
	for kind, escape := range map[drivers.ConsoleKind]string{
		drivers.ConsoleDell: "\x1c", drivers.ConsoleHPE: "\x1b(", drivers.ConsoleLenovo: "\x1b(",
		drivers.ConsoleOpenBMC: "\r~.",
	} {
		for range 2000 {
			filter := escapeFilter{escapes: vendors[kind].escapes}
			var typed, sent string
			for range random.IntN(8) {
				keys := make([]byte, random.IntN(5))
				for i := range keys {
					keys[i] = alphabet[random.IntN(len(alphabet))]
				}
				typed, sent = typed+string(keys), sent+string(filter.strip(keys))
			}
			require.NotContains(t, sent, escape, "%s: %q", kind, typed)
			require.Equal(t, strings.Count(typed, "x"), strings.Count(sent, "x"), "%s: %q", kind, typed)
			if !strings.Contains(typed, escape) {
				require.Equal(t, typed, sent, kind)
			}
		}
	}
}
