package sshconsole

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each verdict holds wherever the output is split.
func TestTheShellIsToldFromAMachineThatPrintsItsPrompt(t *testing.T) {
	const machine, doubtful, shell = "machine", "doubtful", "shell"
	random := rand.New(rand.NewPCG(3, 4))
	for name, test := range map[string]struct{ typed, output, verdict string }{
		"the prompt":                 {"", "login: \r\nsystem> ", shell},
		"in the middle of a line":    {"", "login: system> ", shell},
		"in colour":                  {"", "\r\n\x1b[0msystem>\x1b[K ", shell},
		"with the echo of input":     {"reboot", "re\r\nsystem> boot", shell},
		"after running a line":       {"ls\r", "\r\nsystem> ls\r\nError\r\nsystem> ", shell},
		"with a typed prompt":        {"system>", "login: system> system>", shell},
		"a farewell":                 {"", "x\r\nConsole closed\r\n", shell},
		"a message after the prompt": {"", "\r\nsystem> \r\nTimeout soon\r\n", doubtful},
		"unfinished words after it":  {"", "\r\nsystem> Timeout soon", doubtful},
		"the echo of a long paste":   {"", "\r\nsystem> " + strings.Repeat("y", 300), doubtful},
		"in a log line":              {"", "[ 1.0] system> starting\r\nnext", machine},
		"starting a log line":        {"cat log\r", "\r\nsystem> starting\r\n", machine},
		"ending a log line":          {"", "<filesystem>\r\n</filesystem>\r\n", machine},
		"in an unfinished line":      {"", "mounting <filesystem> ...", machine},
		"typed at the machine":       {"echo system> x", "# echo system> x", machine},
		"a farewell in a log line":   {"", "app: Console closed\r\n", machine},
	} {
		for range 100 {
			watch := shellWatch{prompt: "system>", farewells: []string{"Console closed"}}
			watch.noteTyped([]byte(test.typed))
			var shown, output []byte
			var closed bool
			for rest := test.output; rest != "" && !closed; {
				n := 1 + random.IntN(len(rest))
				output, closed = watch.scan([]byte(rest[:n]))
				shown, rest = append(shown, output...), rest[n:]
			}
			if !closed && watch.waiting() {
				output, closed = watch.settle()
				shown = append(shown, output...)
			}
			require.Equal(t, test.verdict == shell, closed, name)
			if closed {
				require.True(t, strings.HasPrefix(test.output, string(shown)), name)
			} else {
				require.Equal(t, test.verdict == doubtful, watch.doubtful, name)
				require.Equal(t, test.output, string(shown), name)
			}
		}
	}
}
