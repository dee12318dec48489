package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"unironic/db/model"
)

const (
	MiB          = 1 << 20
	maxBodyBytes = MiB
	maxDepth     = 25
	// MaxValues bounds what a large body grows into: a decoded value costs far more than its text.
	MaxValues = 1 << 20

	LargeBodiesAtOnce = 4
	largeBodyTimeout  = 20 * time.Second
)

var errTooDeep = Invalid("The request body is nested more than %d levels deep.", maxDepth)

// LargeBodies lets a route take bodies beyond the usual limit, a few at a time.
type LargeBodies struct {
	limit int64
	slots chan struct{}
}

// AllowLargeBodies takes the limit in bytes.
func AllowLargeBodies(limit int64) *LargeBodies {
	return &LargeBodies{limit, make(chan struct{}, LargeBodiesAtOnce)}
}

// readInput sets the request's body and arguments. Call release, whatever the error, once they are used.
func readInput(r *Request) (release func(), err error) {
	release = func() {}
	query, err := url.ParseQuery(r.HTTP.URL.RawQuery)
	if err != nil {
		return release, Invalid("The query string cannot be read: %s.", model.Brief(err.Error()))
	}
	given := model.Object{}
	for name, texts := range query {
		if given[name] = texts[0]; len(texts) > 1 {
			given[name] = AnyList(texts)
		}
	}
	if r.Route.readsBody() {
		var data []byte
		if data, release, err = readBody(r); err != nil {
			return release, err
		}
		if r.Body, err = decodeBody(data); err != nil {
			return release, err
		}
		object, isObject := r.Body.(model.Object)
		switch {
		case r.Route.Document, r.Body == nil:
		case !isObject:
			return release, Invalid("The request body must be a JSON object.")
		default:
			maps.Copy(given, object)
		}
	}
	for name, value := range given {
		if _, known := r.Route.Args[name]; known && value == nil {
			delete(given, name)
		}
	}
	r.Args, err = checkMembers("", given, r.Route.Args, r.Route.Required)
	return release, err
}

func readBody(r *Request) (data []byte, release func(), err error) {
	release = func() {}
	limit, large := int64(maxBodyBytes), r.Route.Large
	if large != nil {
		limit = large.limit
	}
	tooLarge := Refuse(http.StatusRequestEntityTooLarge, "The request body is larger than %d MiB.", limit/MiB)
	if r.HTTP.ContentLength > limit {
		return nil, release, tooLarge
	}
	var buffer bytes.Buffer
	_, err = buffer.ReadFrom(io.LimitReader(r.HTTP.Body, maxBodyBytes+1))
	if err == nil && large != nil && buffer.Len() > maxBodyBytes {
		select {
		case large.slots <- struct{}{}:
			release = func() { <-large.slots }
		case <-r.Ctx.Done():
			return nil, release, r.Ctx.Err()
		case <-time.After(largeBodyTimeout):
			return nil, release, model.Refuse(model.Unavailable,
				"Too many large requests are under way. Try again in a moment.")
		}
		buffer.Grow(int(max(r.HTTP.ContentLength, 0)))
		_, err = buffer.ReadFrom(io.LimitReader(r.HTTP.Body, limit-maxBodyBytes))
	}
	switch {
	case err != nil:
		return nil, release, Invalid("The request body did not arrive whole.")
	case int64(buffer.Len()) > limit:
		return nil, release, tooLarge
	}
	return buffer.Bytes(), release, nil
}

// decodeBody reads one JSON value. No body at all is an empty object, as in Ironic.
func decodeBody(data []byte) (any, error) {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if len(bytes.TrimSpace(data)) == 0 {
		return model.Object{}, nil
	}
	if !utf8.Valid(data) {
		return nil, Invalid("The request body is not valid UTF-8.")
	}
	if err := checkExtent(data); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, Invalid("The request body is not valid JSON: %v, at byte %d.", syntax, syntax.Offset)
	} else if err != nil {
		return nil, Invalid("The request body is not valid JSON: it ends too soon.")
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, Invalid("The request body is not valid JSON: more follows its end, at byte %d.",
			decoder.InputOffset())
	}
	return value, nil
}

// checkExtent bounds the nesting and the number of values before any memory is spent on them.
func checkExtent(data []byte) error {
	depth, count, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch char := data[i]; {
		case inString && char == '\\':
			i++
		case char == '"':
			inString = !inString
		case inString:
		case char == '{' || char == '[':
			depth, count = depth+1, count+1
			if depth > maxDepth {
				return errTooDeep
			}
		case char == '}' || char == ']':
			depth--
		case char == ',':
			count++
		}
	}
	if count > MaxValues {
		return Refuse(http.StatusRequestEntityTooLarge, "The request body holds more than %d JSON values.", MaxValues)
	}
	return nil
}
