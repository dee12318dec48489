package model

import (
	"errors"
	"fmt"
	"strings"

	"unironic/internal/redact"
)

// RefusalKind says what is wrong with a request. The API turns it into a status.
type RefusalKind int

// Busy is a conflict that passes by itself. Unsupported is an interface that cannot do the thing.
const (
	Invalid RefusalKind = iota + 1
	Unsupported
	Forbidden
	NotFound
	Conflict
	Busy
	Unavailable
)

// Refusal is an error whose text is meant for the client.
type Refusal struct {
	Kind RefusalKind `json:"kind"`
	Text string      `json:"text"`
}

func (r *Refusal) Error() string { return r.Text }

// Refuse makes a Refusal.
func Refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

// Refused reports whether err is a Refusal of that kind.
func Refused(err error, kind RefusalKind) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Kind == kind
}

// Brief shortens a client's text, so that a message or a log line can quote it. Secrets are hidden first, since half of
// one cannot be recognised.
func Brief(text string) string {
	const limit, searched = 200, 4096
	if text = redact.Text(text[:min(len(text), searched)]); len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
