package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"

	"unironic/db/model"
	"unironic/internal/budget"
)

const (
	MiB          = 1 << 20
	maxBodyBytes = MiB
	maxDepth     = 25
	// MaxValues and MaxObjects bound what a large body grows into: a decoded value costs far more than its text.
	MaxValues  = 1 << 20
	MaxObjects = 1 << 18

	// A body's values are copied to tell what changed, and its text on the way to the database.
	structureCopies = 4
	textCopies      = 3
)

var errTooDeep = Invalid("The request body is nested more than %d levels deep.", maxDepth)

// readInput sets the request's body and arguments.
func readInput(r *Request) error {
	query, err := url.ParseQuery(r.HTTP.URL.RawQuery)
	if err != nil {
		return Invalid("The query string cannot be read: %s.", model.Brief(err.Error()))
	}
	given := model.Object{}
	for name, texts := range query {
		if given[name] = texts[0]; len(texts) > 1 {
			given[name] = AnyList(texts)
		}
	}
	if r.Route.readsBody() {
		data, err := readBody(r)
		if err != nil {
			return err
		}
		if r.Body, err = decodeBody(r.Ctx, data); err != nil {
			return err
		}
		object, isObject := r.Body.(model.Object)
		switch {
		case r.Route.Document, r.Body == nil:
		case !isObject:
			return Invalid("The request body must be a JSON object.")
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
	return err
}

// decodeBody reads one JSON value, once the memory budget has room for it. No body at all is an empty object, as in
// Ironic.
func decodeBody(ctx context.Context, data []byte) (any, error) {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if len(bytes.TrimSpace(data)) == 0 {
		return model.Object{}, nil
	}
	if !utf8.Valid(data) {
		return nil, Invalid("The request body is not valid UTF-8.")
	}
	extent, err := extentOf(data)
	if err != nil {
		return nil, err
	}
	if err := budget.Reserve(ctx, structureCopies*extent.Structure()+textCopies*extent.Text); err != nil {
		return nil, err
	}
	var value any
	if len(data) > maxBodyBytes && json.Valid(data) {
		// The strings share the body's memory. The standard decoder would copy a config drive three times.
		_, err := fastjson.Parse(data, &value, fastjson.UseNumber|fastjson.DontCopyString)
		return value, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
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

// extentOf bounds the nesting and the number of values before any memory is spent on them.
func extentOf(data []byte) (model.Extent, error) {
	extent, depth, inString := model.Extent{Text: int64(len(data))}, 0, false
	for i := 0; i < len(data); i++ {
		switch char := data[i]; {
		case inString && char == '\\':
			i++
		case char == '"':
			inString = !inString
		case inString:
		case char == '{' || char == '[':
			if depth++; depth > maxDepth {
				return extent, errTooDeep
			}
			if extent.Values++; char == '{' && (i+1 == len(data) || data[i+1] != '}') {
				extent.Objects++
			}
		case char == '}' || char == ']':
			depth--
		case char == ',':
			extent.Values++
		}
	}
	switch {
	case extent.Values > MaxValues:
		return extent, tooLarge("The request body holds more than %d JSON values.", MaxValues)
	case extent.Objects > MaxObjects:
		return extent, tooLarge("The request body holds more than %d JSON objects.", MaxObjects)
	}
	return extent, nil
}

func tooLarge(format string, limit int64) error {
	return Refuse(http.StatusRequestEntityTooLarge, format, limit)
}
