package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxRecording = 128 << 20
	// statusAnnotation marks a recorded body as an error, and holds its HTTP status.
	statusAnnotation = "@Unironic.Status"
)

// Recording is what a BMC answered to GET requests: a body for each path. Paths are unescaped, with no trailing slash.
type Recording map[string]map[string]any

// ReadRecording reads a file that holds one JSON object, which maps paths to bodies.
func ReadRecording(name string) (Recording, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := unicode.BOMOverride(transform.Nop)
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, decoder), maxRecording+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxRecording {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxRecording>>20)
	}
	recording, err := ParseRecording(text)
	if err != nil {
		return nil, fmt.Errorf("%s is no recording of a BMC: %w", name, err)
	}
	return recording, nil
}

// ParseRecording is ReadRecording for a file's text.
func ParseRecording(text []byte) (Recording, error) {
	var bodies map[string]json.RawMessage
	err := json.Unmarshal(text, &bodies)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, syntaxProblem(text, syntax)
	} else if err != nil {
		return nil, errors.New("it must be one JSON object that maps paths to bodies")
	}
	recording := Recording{}
	for _, key := range slices.Sorted(maps.Keys(bodies)) {
		path := strings.TrimRight(strings.TrimSpace(key), "/")
		if unescaped, err := url.PathUnescape(path); err == nil {
			path = unescaped
		}
		body := decodeObject(bytes.NewReader(bodies[key]))
		switch {
		case !strings.HasPrefix(path, "/"):
			return nil, fmt.Errorf("the key %.80q is no path such as %s", key, rootPath)
		case body == nil:
			return nil, fmt.Errorf("the body of %.200q is no JSON object", key)
		case recordedStatus(body) == 0:
			return nil, fmt.Errorf("%s of %.200q is no HTTP status from 400 to 599", statusAnnotation, key)
		}
		recording[path] = body
	}
	if recording.find(rootPath) == nil {
		return nil, fmt.Errorf("it has no service root, %s", rootPath)
	}
	return recording, nil
}

func syntaxProblem(text []byte, syntax *json.SyntaxError) error {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty")
	case bytes.HasPrefix(text, []byte("\x1f\x8b")), bytes.HasPrefix(text, []byte("PK")):
		return errors.New("it is compressed; unpack it first")
	}
	return fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
}

// recordedStatus returns 0 for a body whose annotation is no error status.
func recordedStatus(body object) int {
	if _, isError := body[statusAnnotation]; !isError {
		return http.StatusOK
	}
	status, _ := field[json.Number](body, statusAnnotation).Int64()
	if status < 400 || status > 599 {
		return 0
	}
	return int(status)
}

// find ignores case unless a path matches exactly, since HPE's links differ in case from its paths.
func (r Recording) find(path string) object {
	if body, found := r[path]; found {
		return body
	}
	match := ""
	for recorded := range r {
		if strings.EqualFold(recorded, path) {
			match = max(match, recorded)
		}
	}
	return r[match]
}
