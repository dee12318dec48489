package terminal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

const panicLine = "[    1.204711] Kernel panic - not syncing: VFS: Unable to mount root fs on unknown-block(0,0), and more words"

func TestLines(t *testing.T) {
	t.Parallel()
	spaced := strings.Repeat("x", 78) + "    " + strings.Repeat("y", 200)
	tests := map[string]struct{ output, want string }{
		"nothing":                        {"\x1b[2J\r\n\r\n", ""},
		"any line ending":                {"\r\none\r\ntwo\nthree\r\r\n\r\n\r\n\r\nfour", "one\ntwo\nthree\n\nfour"},
		"a long line is whole":           {panicLine + "\r\n" + spaced + "\r\nnext", panicLine + "\n" + spaced + "\nnext"},
		"also once it has scrolled off":  {spaced + strings.Repeat("\r\n", 60) + "end", spaced + "\n\nend"},
		"also after SeaBIOS":             {"\x1bc\x1b[?7l\x1b[2J" + panicLine, panicLine},
		"a full row is not joined":       {strings.Repeat("x", 80) + "\r\nnext", strings.Repeat("x", 80) + "\nnext"},
		"a page drawn out of order":      {"\x1b[03;05HF2 Setup\x1b[01;01HBIOS\x1b[01;10H2.1", "BIOS     2.1\n\n    F2 Setup"},
		"a page of 100 by 31":            {"\x1b[31;95Hcorner\x1b[30;1Habove", "above\n" + strings.Repeat(" ", 94) + "corner"},
		"each way to clear keeps a page": {"a\x1b[2J\x1b[Hb\x1b[H\x1b[Jc\x1bcd\x1b[?1049he\x1b[?1049lf\x1b[1J\x1b[3J\rg", "a\nb\nc\nd\ne\nf\ng"},
		"a page drawn again comes once":  {strings.Repeat("\x1b[2J\x1b[Hmenu", 5), "menu"},
		"text over an old page is last":  {"\x1b[2;1Hold and long\x1b[9;1Hfooter\x1b[Hone\r\ntwo", "old and long\n\nfooter\none\ntwo"},
		"also where it wraps":            {"\x1b[3;1H" + spaced[:70] + "\x1b[H\r\n" + panicLine, spaced[:70] + "\n\n" + panicLine},
		"margins hide no line":           {"\x1b[1;5r\x1b[25;1Hone\r\ntwo\r\nthree", "one\ntwo\nthree"},
		"a progress bar":                 {"get\r\n 10%\r 50%\r\x1b[J100%\r\nspin |\b/\b-\bok", "get\n100%\nspin ok"},
		"colours, NUL and bells":         {"[\x1b[0;32m OK \x1b[0m]\x00\x00 up\a", "[ OK ] up"},
		"bad UTF-8":                      {"a\xff\x9b2Jb\xe2\r\nc é", "a��2Jb�\nc é"},
		"bidi and C1 characters":         {"a\u202eb\u2066c\u009bd\u200be\u2028f", "abcdef"},
		"boxes in three encodings":       {"\xda\xc4\xc4\xbf\r\n\x1b(0lqk\x1b(Bq\r\n\x1b)0\x0ex\x0fx ┌", "┌──┐\n┌─┐q\n│x ┌"},
		"wide characters at the edge":    {strings.Repeat("x", 79) + "漢字", strings.Repeat("x", 79) + " 漢字"},
		"titles and queries":             {"a\x1b]0;títle\a\x1b]52;c;eA==\x1b\\\x1b[6n\x1b[c\x1bP$qm\x1b\\b", "ab"},
		"an endless string":              {"a\x1b]0;never ends\r\nb\x1b(0\r\npanic", "a\nb\npanic"},
		"huge numbers":                   {"a\x1b[99999999999999999999I\x1b[2147483646Z\x1b[999999999Cb", "a" + strings.Repeat(" ", 78) + "b"},
		"repeats and accents":            {"-\x1b[4b e\u0301 é\u0323", "----- e\u0301 é\u0323"},
		"markup is text":                 {"<script>&amp;</script>", "<script>&amp;</script>"},
	}
	for name, test := range tests {
		require.Equal(t, test.want, strings.Join(Lines([]byte(test.output)), "\n"), name)
	}
}

func TestAFloodOfClearsLosesNoLastLine(t *testing.T) {
	t.Parallel()
	lines := Lines([]byte(strings.Repeat("x\x1b[2J", 2000) + "\r\n" + panicLine))
	require.Equal(t, panicLine, lines[len(lines)-1])
}

func TestTextStaysInProportionToTheOutput(t *testing.T) {
	t.Parallel()
	for _, joiner := range []string{"\u1161", "\uff9e", "\u0e33", "\u0d4e", "क्"} {
		screen := NewScreen()
		screen.Draw([]byte("a" + strings.Repeat(joiner, 1000)))
		for _, span := range screen.Update().Changed[0] {
			require.Less(t, len(span.Text), 1000, "a row of %q", joiner)
		}
	}
	repeats := "x" + strings.Repeat("\x1b[255b", 1000)
	require.Less(t, len(strings.Join(Lines([]byte(repeats)), "")), 10*len(repeats))
}

func TestFilter(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ output, want string }{
		"drawing passes":       {"\x1b[01;31mred\x1b[m\x1b[5;7f\x1b[K\r\n\té", "\x1b[1;31mred\x1b[m\x1b[5;7H\x1b[0K\r\n\té"},
		"clipboard and title":  {"a\x1b]52;c;eA==\a\x1b]2;title\x1b\\\x1b]8;;http://x\ab", "ab"},
		"queries":              {"\x05\x1b[6n\x1b[c\x1b[>c\x1bZ\x1b[21t\x1b[?1$p\x1b]11;?\a\x1bP+q544e\x1b\\\x1b[?u", ""},
		"mouse, keys, printer": {"\x1b[?1000;25;1004h\x1b[>4;2m\x1b[>1u\x1b[5i\x1b[2h\x1b[3J", "\x1b[?25h"},
		"8-bit controls":       {"\x9d52;c;eA==\x9c\u009b6n", "�52;c;eA==�6n"},
	}
	for name, test := range tests {
		require.Equal(t, test.want, string(NewFilter().Pass([]byte(test.output))), name)
	}
}

func TestScreenGivesWhatChanged(t *testing.T) {
	t.Parallel()
	screen := NewScreen()
	screen.Draw([]byte("\x1b[1;37;44mSetup\x1b[m ok\r\n"))
	first := screen.Update()
	require.Len(t, first.Changed, 25)
	require.Equal(t, []Span{
		{Text: "Setup", Style: Style{Color: "white", Background: "blue", Bold: true}}, {Text: " ok"},
	}, first.Changed[0])
	require.Empty(t, screen.Update().Changed)

	screen.Draw([]byte("$\x1b[?1h"))
	require.Equal(t, Update{Columns: 80, Rows: 25, ApplicationKeys: true, Changed: map[int][]Span{
		1: {{Text: "$"}, {Text: " ", Style: Style{Cursor: true}}},
	}}, screen.Update())

	screen.Draw([]byte("\x1b[999;999H\x1b[2J\x1b[31;1H"))
	cleared := screen.Update()
	require.Equal(t, []string{"Setup ok", "$"}, cleared.Scrolled)
	require.Equal(t, []int{100, 31}, []int{cleared.Columns, cleared.Rows})

	screen.Draw(bytes.Repeat([]byte("x\r\n"), 3000))
	require.Len(t, screen.Update().Scrolled, 1000)
}

// noise mixes random bytes with the pieces that escape sequences are made of.
func noise(random *rand.Rand, length int) []byte {
	pieces := []string{"\x1b", "\x1b[", "\x1b[?", "\x1b]", "\x1bP", "\x1b(0", ";", ":", "\r", "\n", "\b", "漢", "\u0301", "\u202e", "\u0600", "38;5;", "text "}
	var output []byte
	for len(output) < length {
		switch random.IntN(4) {
		case 0:
			output = append(output, byte(random.IntN(256)))
		case 1:
			output = fmt.Appendf(output, "\x1b[%d;%d%c", random.IntN(60), random.IntN(200), '@'+random.IntN(63))
		default:
			output = append(output, pieces[random.IntN(len(pieces))]...)
		}
	}
	return output
}

var drawing = regexp.MustCompile("\x1b[78DM]|\x1b\\[[0-9;:]*[@A-MPSTXZ`abdemr]|\x1b\\[(4|\\?1|\\?25)[hl]|[\b\t\r\n]")

func requirePrintable(t *testing.T, text string) {
	t.Helper()
	require.True(t, utf8.ValidString(text), "%q", text)
	require.Equal(t, -1, strings.IndexFunc(text, func(character rune) bool { return !unicode.IsGraphic(character) }), "%q", text)
}

func checkAnyOutput(t *testing.T, output []byte) {
	t.Helper()
	requirePrintable(t, strings.Join(Lines(output), ""))

	whole := string(NewFilter().Pass(output))
	requirePrintable(t, drawing.ReplaceAllString(whole, ""))
	filter, screen, inPieces := NewFilter(), NewScreen(), []byte{}
	for index := range output {
		inPieces = append(inPieces, filter.Pass(output[index:index+1])...)
		screen.Draw(output[index : index+1])
	}
	require.Equal(t, whole, string(inPieces))
	for _, spans := range screen.Update().Changed {
		for _, span := range spans {
			requirePrintable(t, span.Text)
		}
	}
}

func TestNoiseStaysTextAndHidesNoPanic(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		output := noise(rand.New(rand.NewPCG(seed, 0)), 1500)
		checkAnyOutput(t, output)
		require.Contains(t, Lines(append(output, "\r\n"+panicLine+"\r\n"...)), panicLine, "seed %d", seed)
	}
}

func FuzzOutput(f *testing.F) {
	f.Add(noise(rand.New(rand.NewPCG(1, 1)), 200))
	f.Fuzz(checkAnyOutput)
}

func BenchmarkLines(b *testing.B) {
	const size = 256 << 10
	repeat := func(text string) []byte { return bytes.Repeat([]byte(text), size/len(text)) }
	for name, output := range map[string][]byte{
		"kernel":  repeat(panicLine + "\r\n"),
		"noise":   noise(rand.New(rand.NewPCG(1, 1)), size),
		"clears":  repeat("\x1b[50;1Hx\x1b[2J"),
		"inserts": repeat("\x1b[50;1Hx\x1b[@\x1b[@\x1b[@\x1b[@\x1b[@\x1b[@"),
		"feeds":   repeat("x\n"),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Lines(output)
			}
		})
	}
}
