package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"unironic/db/model"
	"unironic/internal/budget"
	"unironic/internal/redact"
)

const retryAfterSeconds = "10"

// statusError is a refusal whose status has no model.RefusalKind.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

// Refuse makes an error that is answered with the status.
func Refuse(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// StatusOf returns the status of an error that Refuse made, or 0.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.status
	}
	return 0
}

func Invalid(format string, args ...any) error { return model.Refuse(model.Invalid, format, args...) }

func NotFound(format string, args ...any) error { return model.Refuse(model.NotFound, format, args...) }

var refusalStatus = map[model.RefusalKind]int{
	model.Invalid:     http.StatusBadRequest,
	model.Unsupported: http.StatusBadRequest,
	model.Forbidden:   http.StatusForbidden,
	model.NotFound:    http.StatusNotFound,
	model.Conflict:    http.StatusConflict,
	model.Busy:        http.StatusConflict,
	model.Unavailable: http.StatusServiceUnavailable,
}

// Sentence is what a client is told of an error, for a handler that cannot answer with it.
func (r *Request) Sentence(err error) string {
	status, text := describe(r, err)
	if status == http.StatusInternalServerError {
		r.Log.Error().Err(err).Str("request_id", r.ID).Msg("request")
	}
	return text
}

func describe(r *Request, err error) (int, string) {
	status := http.StatusInternalServerError
	text := "The server failed. Its log has the cause, under " + r.ID + "."
	if errors.Is(err, budget.ErrExhausted) {
		r.SetHeader("Retry-After", retryAfterSeconds)
		status, text = http.StatusServiceUnavailable,
			"This request needs a lot of memory, and other large requests have kept it waiting too long. Try again."
	} else if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		status, text = refusalStatus[refusal.Kind], refusal.Text
	} else if refusal, ok := errors.AsType[*statusError](err); ok {
		status, text = refusal.status, refusal.text
	} else if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		status, text = http.StatusServiceUnavailable, "The request was cut short. Try again."
	}
	return status, redact.Text(text, append(r.knownSecrets(), redact.Find(r.Body)...)...)
}

// errorAnswer returns the status and body for an error, in Ironic's form: JSON inside a JSON string.
func errorAnswer(r *Request, err error) (int, model.Object) {
	status, text := describe(r, err)
	side := "Client"
	if status >= http.StatusInternalServerError {
		side = "Server"
	}
	fault := model.Object{"faultcode": side, "faultstring": text, "debuginfo": nil}
	if r.Status == 0 {
		// Ironic uses these members for what is refused before a handler runs.
		fault["code"], fault["title"], fault["description"] = status, http.StatusText(status), text
	}
	body := model.Object{"error_message": string(AppendJSON(nil, fault))}
	if errors.Is(err, errTooDeep) || status == http.StatusRequestEntityTooLarge {
		body["faultcode"], body["faultstring"] = side, text
	}
	return status, body
}
