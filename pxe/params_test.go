package pxe

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/pxetest"
)

func TestSplitParams(t *testing.T) {
	t.Parallel()
	for line, want := range map[string][]string{
		" \n":                               nil,
		"\ufeffnofb\r\n\tvga=normal\u00a0a": {"nofb", "vga=normal", "a"},
		"a=1 \\\n b=2":                      {"a=1", "b=2"},
		"sshkey=\"ssh-rsa AAA\r\nx\" b":     {`sshkey="ssh-rsa AAA x"`, "b"},
		`"a=b c" it's`:                      {`"a=b c"`, "it's"},
	} {
		got, err := SplitParams(line)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for line, says := range map[string]string{`a="b`: `"a" opens a double quote`, "a\x00": "U+0000", "a\x1a": "U+001A",
		"\xff": "UTF-8"} {
		_, err := SplitParams(line)
		assert.ErrorContains(t, err, says)
	}
}

func TestIPXESyntaxIsRefused(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"a=${mac}", "a || shell", "a && shell", "a ; shell", "a #b", `a="b ; shell c"`,
		`a=b\`, "a\n||\nshell"} {
		params, err := SplitParams(line)
		require.NoError(t, err)
		assert.ErrorContains(t, checkIPXEParams(params), "iPXE would read as script", line)
	}
	assert.NoError(t, checkIPXEParams([]string{"ds=nocloud;s=http://host/?a&b#c", "hash=$6$x", `key="a b"`}))
}

var paramPieces = []string{
	"a", "b=c", " ", " ", "\n", "\r", `"`, `"`, "'", `\`, "$", "${x}", "{", "}", ";", "||", "&&", "#", "<", ">", "*",
	"`", "é", "[", "\u2028",
}

// grubArguments reads words as GRUB's manual says under "Quoting", and fails on unquoted syntax.
func grubArguments(t *testing.T, line string) []string {
	t.Helper()
	var words []string
	var word strings.Builder
	var quote rune
	escaped := false
	for _, r := range line {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			require.False(t, quote == '"' && strings.ContainsRune(`$\`, r), line)
			word.WriteRune(r)
		case r == '\\':
			escaped = true
		case r == '"', r == '\'':
			quote = r
		case r == ' ':
			words = append(words, word.String())
			word.Reset()
		default:
			require.NotContains(t, "{}|&$;<>#*?", string(r), line)
			word.WriteRune(r)
		}
	}
	require.Zero(t, quote, line)
	return append(words, word.String())
}

// checkStaysText holds that parameters, once accepted, add no line to any script and reach GRUB as arguments.
func checkStaysText(t *testing.T, line string) ([]string, bool) {
	t.Helper()
	params, err := cleanParams([]string{line})
	if err != nil || len(params) == 0 {
		return nil, false
	}
	again, err := cleanParams(params)
	require.NoError(t, err)
	require.Equal(t, params, again)
	require.NotRegexp(t, `[\x00-\x1f\x7f\x{85}\x{2028}\x{2029}]`, strings.Join(params, " "))
	arguments := grubArguments(t, strings.Join(grubWords(params), " "))
	require.Len(t, arguments, len(params))
	for i, param := range params {
		require.Equal(t, strings.ReplaceAll(param, `"`, ""), arguments[i])
	}
	if checkIPXEParams(params) == nil {
		require.NotRegexp(t, `\$\{| (\|\||&&|;) | #|\\ $`, " "+strings.Join(params, " ")+" ")
	}
	return params, true
}

func TestRandomParametersStayText(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	var configs []byte
	for range 1000 {
		var line strings.Builder
		for range 1 + random.IntN(10) {
			line.WriteString(paramPieces[random.IntN(len(paramPieces))])
		}
		if params, accepted := checkStaysText(t, line.String()); accepted {
			configs = append(configs, grubConfig("/kernel", "/ramdisk", grubWords(params))...)
		}
	}
	require.Greater(t, strings.Count(string(configs), "menuentry"), 500)
	path := filepath.Join(t.TempDir(), "grub.cfg")
	require.NoError(t, os.WriteFile(path, configs, 0o600))
	pxetest.Run(t, "grub-script-check", path)
}

func FuzzParams(f *testing.F) {
	f.Add(`sshkey="ssh-rsa AAA x" a=${b};c 'd`)
	f.Fuzz(func(t *testing.T, line string) { checkStaysText(t, line) })
}
