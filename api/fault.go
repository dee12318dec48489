package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"unironic/db/model"
)

// statusError is a refusal that only HTTP has a kind for.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

func refuse(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return model.Refuse(model.Invalid, format, args...) }

func conflict(format string, args ...any) error { return model.Refuse(model.Conflict, format, args...) }

func missing(format string, args ...any) error { return model.Refuse(model.NotFound, format, args...) }

// unsupported is Ironic's answer for an interface that cannot do what was asked.
func unsupported(node *model.Node, kind, what string) error {
	return model.Refuse(model.Unsupported, "The %s interface %s of driver %s does not support %s.",
		kind, node.Interface(kind), node.Driver, what)
}

// namedInBody turns the 404 for a missing thing into a 400: the request's own resource exists.
func namedInBody(err error) error {
	if model.Refused(err, model.NotFound) {
		return invalid("%v", err)
	}
	return err
}

// brief shortens a client's text for a message.
func brief(text string) string {
	const limit = 200
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

var refusalStatus = map[model.RefusalKind]int{
	model.Invalid:     http.StatusBadRequest,
	model.Unsupported: http.StatusBadRequest,
	model.Forbidden:   http.StatusForbidden,
	model.NotFound:    http.StatusNotFound,
	model.Conflict:    http.StatusConflict,
	model.Busy:        http.StatusConflict,
	model.Unavailable: http.StatusServiceUnavailable,
}

// fault returns the status and body for an error, in Ironic's form: JSON inside a JSON string.
func (c *call) fault(err error) (int, model.Object) {
	status := http.StatusInternalServerError
	text := "The server failed. Its log has the cause, under " + c.requestID + "."
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		status, text = refusalStatus[refusal.Kind], refusal.Text
	} else if refusal, ok := errors.AsType[*statusError](err); ok {
		status, text = refusal.status, refusal.text
	} else if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		status, text = http.StatusServiceUnavailable, "The request was cut short. Try again."
	}
	side := "Client"
	if status >= http.StatusInternalServerError {
		side = "Server"
	}
	fault := model.Object{"faultcode": side, "faultstring": text, "debuginfo": nil}
	if c.status == 0 {
		// Ironic uses these members for what is refused before a handler runs.
		fault["code"], fault["title"], fault["description"] = status, http.StatusText(status), text
	}
	body := model.Object{"error_message": string(appendJSON(nil, fault))}
	if errors.Is(err, errTooDeep) || status == http.StatusRequestEntityTooLarge {
		body["faultcode"], body["faultstring"] = side, text
	}
	return status, body
}
