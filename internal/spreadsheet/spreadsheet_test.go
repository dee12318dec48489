package spreadsheet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{
		"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\u00a0=1", "＝1", "007", "2.10", "1E5", "12345678901234567890", "1,000",
		"50%", "1-2", "3/4/2026", "12:30", "dec-01", "MAR1", "true",
	} {
		assert.Equal(t, "'"+text, Text(text).content)
	}
	for _, text := range []string{
		"", "web-1", "1.8.2", "10.0.0.1", "52:54:00:00:00:01", "Dell Inc.", "2026-01-02T03:04:05Z", "a; b", "march-hare",
	} {
		assert.Equal(t, text, Text(text).content)
	}
	assert.Equal(t, "a;'=1\n'@x", Text("a;=1\r\n@x").content)
	assert.Equal(t, "\ufffd[2J\ufffd\ufffd", Text("\x1b[2J\x00\xff").content)
}

func TestRowsAreCSV(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	w.Texts("a,b", `say "x"`)
	w.Row(Number(-0.5), Bool(true), Cell{})
	require.NoError(t, w.Flush())
	assert.Equal(t, "\"a,b\",\"say \"\"x\"\"\"\n-0.5,true,\n", out.String())
}
