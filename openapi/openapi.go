// Package openapi embeds the description of the HTTP API. The tests of package api hold every route
// and answer against it.
package openapi

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var source []byte

// JSON returns the description, which must not be changed.
var JSON = sync.OnceValues(func() ([]byte, error) {
	var document map[string]any
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, fmt.Errorf("read the API description: %w", err)
	}
	return json.Marshal(document)
})
