package api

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
	mebibyte     = 1 << 20
	maxBodyBytes = mebibyte
	maxDepth     = 25
	// maxValues bounds what a large body grows into: a decoded value costs far more than its text.
	maxValues = 1 << 20

	largeBodiesAtOnce = 4
	largeBodyPatience = 20 * time.Second
)

var errTooDeep = invalid("The request body is nested more than %d levels deep.", maxDepth)

// largeBodies lets a route take bodies beyond the usual limit, a few at a time.
type largeBodies struct {
	limit int64
	slots chan struct{}
}

func allowLargeBodies(limit int64) *largeBodies {
	return &largeBodies{limit, make(chan struct{}, largeBodiesAtOnce)}
}

// readInput sets the call's body and arguments. Call release, whatever the error, once they are used.
func (c *call) readInput() (release func(), err error) {
	release = func() {}
	query, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return release, invalid("The query string cannot be read: %s.", brief(err.Error()))
	}
	given := model.Object{}
	for name, texts := range query {
		if given[name] = texts[0]; len(texts) > 1 {
			given[name] = anyList(texts)
		}
	}
	if c.route.readsBody() {
		var data []byte
		if data, release, err = c.readBody(); err != nil {
			return release, err
		}
		if c.body, err = decodeBody(data); err != nil {
			return release, err
		}
		object, isObject := c.body.(model.Object)
		switch {
		case c.route.document, c.body == nil:
		case !isObject:
			return release, invalid("The request body must be a JSON object.")
		default:
			maps.Copy(given, object)
		}
	}
	for name, value := range given {
		if _, known := c.route.takes[name]; known && value == nil {
			delete(given, name)
		}
	}
	c.args, err = checkMembers("", given, c.route.takes, c.route.needs)
	return release, err
}

func (c *call) readBody() (data []byte, release func(), err error) {
	release = func() {}
	limit, large := int64(maxBodyBytes), c.route.large
	if large != nil {
		limit = large.limit
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "The request body is larger than %d MiB.", limit/mebibyte)
	if c.request.ContentLength > limit {
		return nil, release, tooLarge
	}
	var buffer bytes.Buffer
	_, err = buffer.ReadFrom(io.LimitReader(c.request.Body, maxBodyBytes+1))
	if err == nil && large != nil && buffer.Len() > maxBodyBytes {
		select {
		case large.slots <- struct{}{}:
			release = func() { <-large.slots }
		case <-c.ctx.Done():
			return nil, release, c.ctx.Err()
		case <-time.After(largeBodyPatience):
			return nil, release, model.Refuse(model.Unavailable, "Too many large requests are under way. Try again in a moment.")
		}
		buffer.Grow(int(max(c.request.ContentLength, 0)))
		_, err = buffer.ReadFrom(io.LimitReader(c.request.Body, limit-maxBodyBytes))
	}
	switch {
	case err != nil:
		return nil, release, invalid("The request body did not arrive whole.")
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
		return nil, invalid("The request body is not valid UTF-8.")
	}
	if err := checkExtent(data); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, invalid("The request body is not valid JSON: %v, at byte %d.", syntax, syntax.Offset)
	} else if err != nil {
		return nil, invalid("The request body is not valid JSON: it ends too soon.")
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, invalid("The request body is not valid JSON: more follows its end, at byte %d.", decoder.InputOffset())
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
	if count > maxValues {
		return refuse(http.StatusRequestEntityTooLarge, "The request body holds more than %d JSON values.", maxValues)
	}
	return nil
}
