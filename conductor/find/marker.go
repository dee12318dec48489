package find

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"unironic/db/model"
)

// marker holds a place and not a node, so paging goes on if that node changes or is deleted.
type marker struct {
	SortBy     model.SearchField `json:"by"`
	Descending bool              `json:"descending,omitempty"`
	Value      *string           `json:"value,omitempty"`
	NameOrder  string            `json:"name"`
}

var storedNumber = regexp.MustCompile(`^\d{1,30}(?:\.\d{1,30})?$`)

func writeMarker(last model.SearchPlace, page model.SearchPage) string {
	encoded, _ := json.Marshal(marker{page.SortBy, page.Descending, last.Value, last.NameOrder}) // It has only texts.
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// readMarker returns nil for an empty text.
func readMarker(text string, page model.SearchPage) (*model.SearchPlace, error) {
	if text == "" {
		return nil, nil
	}
	var m marker
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	valid := err == nil && json.Unmarshal(encoded, &m) == nil && !strings.Contains(m.NameOrder, "\x00")
	if m.Value != nil {
		valid = valid && !strings.Contains(*m.Value, "\x00") && (page.Scale != model.AsNumber || storedNumber.MatchString(*m.Value))
	}
	if !valid || m.SortBy != page.SortBy || m.Descending != page.Descending {
		return nil, model.Refuse(model.Invalid, "marker must be the next_marker of an answer with the same sort.")
	}
	return &model.SearchPlace{Value: m.Value, NameOrder: m.NameOrder}, nil
}
