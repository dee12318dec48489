// Package logging holds the logging flags and builds the logger, which always writes to standard error, and
// hides the secrets in every line.
package logging

import (
	"io"
	stdlog "log"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"unironic/cmd/unironic/internal/cliflag"
)

// Options are the logging flags.
type Options struct {
	Level, Format string
}

func (o *Options) Register(flags *pflag.FlagSet) {
	flags.Var(cliflag.OneOf(&o.Level, "info", "debug", "warn", "error"), "log-level", "least level to log")
	flags.Var(cliflag.OneOf(&o.Format, "auto", "json", "text"), "log-format",
		"auto is text on a terminal and JSON elsewhere")
}

func (o *Options) Logger() zerolog.Logger {
	zerolog.TimeFieldFormat = time.RFC3339Nano
	level, _ := zerolog.ParseLevel(o.Level) // the flag takes only known levels
	var out io.Writer = os.Stderr
	if terminal := term.IsTerminal(int(os.Stderr.Fd())); o.Format == "text" || (o.Format == "auto" && terminal) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !terminal, TimeFormat: time.TimeOnly}
	}
	log := zerolog.New(redactingWriter{out: out, known: OwnSecrets()}).Level(level).With().Timestamp().Logger()
	// net/http's client quotes a server's stray answer in the standard log.
	stdlog.SetFlags(0)
	stdlog.SetOutput(Standard(log).Writer())
	return log
}

// Standard adapts log for net/http, whose errors about clients, such as failed TLS handshakes, become warnings.
func Standard(log zerolog.Logger) *stdlog.Logger {
	return stdlog.New(log.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0)
}
