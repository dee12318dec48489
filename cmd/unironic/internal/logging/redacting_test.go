package logging

import (
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
)

func TestEveryPartOfALineIsRedacted(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	log := zerolog.New(redactingWriter{out: &out, known: []string{`Zq7"Xk2`}})
	log.Info().Err(errors.New(`Get "https://u:p@h/a?sig=x": EOF`)).Str("agent_token", "x").Int("status", 1).
		Strs("lines", []string{`ro rootpwd="a b"`, `C:\`}).Msg(`got Zq7"Xk2`)
	assert.JSONEq(t, `{"level": "info", "error": "Get \"https://******@h/a?******\": EOF", "agent_token": "******",
		"status": 1, "lines": ["ro rootpwd=\"******\"", "C:\\"], "message": "got ******"}`, out.String())
}
