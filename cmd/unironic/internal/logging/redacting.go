package logging

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"unironic/internal/redact"
)

// OwnSecrets returns those in this process's flags and variables, such as the password in the database's URL.
func OwnSecrets() []string {
	var settings []any
	for _, argument := range os.Args[1:] {
		settings = append(settings, argument)
	}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "UNIRONIC_") || strings.HasPrefix(variable, "PG") {
			settings = append(settings, variable)
		}
	}
	return redact.Find(settings...)
}

// redactingWriter hides the secrets in each of zerolog's JSON lines, whoever logged it.
type redactingWriter struct {
	out   io.Writer
	known []string
}

func (w redactingWriter) Write(line []byte) (int, error) {
	var (
		redacted []byte
		copied   int
		key      string
	)
	for from, to := nextString(line, 0); from < to; from, to = nextString(line, to) {
		text := string(line[from+1 : to-1])
		if strings.Contains(text, `\`) {
			_ = json.Unmarshal(line[from:to], &text) // If this fails, the escaped text is redacted.
		}
		if to < len(line) && line[to] == ':' {
			key = text
			continue
		}
		shown := redact.Text(text, w.known...)
		if redact.NamesSecret(key) {
			shown = redact.Mask
		}
		if shown != text {
			encoded, _ := json.Marshal(shown) // A string always encodes.
			redacted, copied = append(append(redacted, line[copied:from]...), encoded...), to
		}
	}
	_, err := w.out.Write(append(redacted, line[copied:]...))
	return len(line), err
}

// nextString returns the place of the next JSON string with its quotes, or an empty one.
func nextString(line []byte, from int) (start, end int) {
	start = -1
	for i := from; i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] == '"' && start < 0:
			start = i
		case line[i] == '"':
			return start, i + 1
		}
	}
	return 0, 0
}
