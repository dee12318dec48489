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

var (
	//go:embed openapi.yaml
	ironicRoutes []byte
	//go:embed unironic.yaml
	ownRoutes []byte
	//go:embed erasures.yaml
	erasureRoutes []byte
	//go:embed import.yaml
	importRoutes []byte
	//go:embed webhook.yaml
	webhookMessages []byte
	//go:embed rollouts.yaml
	rolloutRoutes []byte
)

// JSON returns the description, which must not be changed.
var JSON = sync.OnceValues(func() ([]byte, error) {
	document := map[string]any{}
	for _, source := range [][]byte{ironicRoutes, ownRoutes, erasureRoutes, importRoutes, rolloutRoutes, webhookMessages} {
		var part map[string]any
		if err := yaml.Unmarshal(source, &part); err != nil {
			return nil, fmt.Errorf("read the API description: %w", err)
		}
		if err := merge(document, part); err != nil {
			return nil, err
		}
	}
	return json.Marshal(document)
})

func merge(whole, part map[string]any) error {
	for key, value := range part {
		if whole[key] == nil {
			whole[key] = value
			continue
		}
		into, _ := whole[key].(map[string]any)
		from, _ := value.(map[string]any)
		if into == nil || from == nil {
			return fmt.Errorf("the API description gives %q twice", key)
		}
		if err := merge(into, from); err != nil {
			return fmt.Errorf("%w, under %q", err, key)
		}
	}
	return nil
}
