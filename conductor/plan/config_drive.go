package plan

import (
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"unironic/db/model"
	"unironic/pxe/configdrive"
)

// StorableConfigDrive checks what a client gave, and returns it as text: a URL, base64, or an object
// in JSON. It returns "" for nothing and for an empty object.
func StorableConfigDrive(node *model.Node, given any) (string, error) {
	switch given := given.(type) {
	case nil:
		return "", nil
	case string:
		return strings.TrimSpace(given), nil
	case model.Object:
		if len(given) == 0 {
			return "", nil
		}
		if err := configdrive.Check(given, node.UUID, nameOf(node)); err != nil {
			return "", model.Refuse(model.Invalid, "Invalid configdrive: %v", err)
		}
		// Unlike json.Marshal, this makes one copy of a large user_data and does not escape HTML.
		encoded, err := fastjson.Append(nil, given, fastjson.SortMapKeys)
		return string(encoded), err
	default:
		return "", model.Refuse(model.Invalid, "Invalid configdrive: it must be a URL, base64 text or an object.")
	}
}

// BuildConfigDrive makes a node's config drive from an object, and returns it as gzip in base64.
func BuildConfigDrive(node *model.Node, object model.Object) (string, error) {
	return configdrive.Build(object, node.UUID, nameOf(node))
}

func nameOf(node *model.Node) string {
	if node.Name == nil {
		return ""
	}
	return *node.Name
}
