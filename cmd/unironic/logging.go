package main

import (
	stdlog "log"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

type logOptions struct {
	logLevel, logFormat string
}

func (o *logOptions) register(flags *pflag.FlagSet) {
	flags.Var(oneOf(&o.logLevel, "info", "debug", "warn", "error"), "log-level", "least level to log")
	flags.Var(oneOf(&o.logFormat, "auto", "json", "text"), "log-format", "auto is text on a terminal and JSON elsewhere")
}

func (o *logOptions) logger() zerolog.Logger {
	zerolog.TimeFieldFormat = time.RFC3339Nano
	level, _ := zerolog.ParseLevel(o.logLevel) // the flag takes only known levels
	log := zerolog.New(os.Stderr)
	if terminal := term.IsTerminal(int(os.Stderr.Fd())); o.logFormat == "text" || (o.logFormat == "auto" && terminal) {
		log = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !terminal, TimeFormat: time.TimeOnly})
	}
	return log.Level(level).With().Timestamp().Logger()
}

// standardLog takes net/http's complaints about clients, such as failed TLS handshakes.
func standardLog(log zerolog.Logger) *stdlog.Logger {
	return stdlog.New(log.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0)
}
