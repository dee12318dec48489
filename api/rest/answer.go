package rest

import (
	"net/http"
	"strconv"
	"time"
)

// streamed is an answer that is made while it is sent.
type streamed interface {
	// stream returns an error if the rest cannot be made. A client that has gone is none.
	stream() error
}

// write returns an error if the answer has begun, and cannot be finished.
func write(r *Request, body any) error {
	// What the request has decoded must not outlast its hold, however long the client takes.
	if r.HidesSecrets {
		r.knownSecrets()
	}
	r.Body, r.secrets = nil, nil
	r.incoming.Release()
	// The request may have waited for memory for longer than the server allows an answer.
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(WriteTimeout))
	switch body := body.(type) {
	case nil:
		r.w.WriteHeader(r.Status)
	case streamed:
		return body.stream()
	case File:
		writeWhole(r, body.MediaType, body.Content)
	case Compressed:
		writeWhole(r, jsonType, body.encodedFor(r))
	case http.Handler:
		r.work.Release()
		body.ServeHTTP(statusKeeper{r.w, &r.Status}, r.HTTP)
	case RawJSON:
		writeWhole(r, jsonType, body)
	default:
		writeWhole(r, jsonType, AppendJSON(nil, body))
	}
	return nil
}

const jsonType = "application/json"

func writeWhole(r *Request, mediaType string, content []byte) {
	r.Args = nil
	r.SetHeader("Content-Length", strconv.Itoa(len(content)))
	writeHeader(r, mediaType)
	_ = send(r, content) // This fails only if the client has gone.
}

func writeHeader(r *Request, mediaType string) {
	r.SetHeader("Content-Type", mediaType)
	r.SetHeader("X-Content-Type-Options", "nosniff")
	r.w.WriteHeader(r.Status)
}

// statusKeeper notes the status of an answer that writes itself.
type statusKeeper struct {
	http.ResponseWriter
	status *int
}

func (k statusKeeper) WriteHeader(status int) {
	*k.status = status
	k.ResponseWriter.WriteHeader(status)
}

func (k statusKeeper) Unwrap() http.ResponseWriter { return k.ResponseWriter }
