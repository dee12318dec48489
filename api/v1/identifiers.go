package v1

import (
	"net/http"
	"regexp"

	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/model"
)

var hostNamePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9_-]{0,62}[a-z0-9])*\.?$`)

// KeyOf reads an identifier. One that is shaped like a UUID is never taken as a name.
func KeyOf(ident string) (catalog.Key, error) {
	if id, ok := rest.ParseUUID(ident); ok {
		return catalog.ByUUID(id), nil
	}
	_, err := rest.UUIDOrName("The identifier", ident)
	return catalog.ByName(ident), err
}

func isUUID(ident string) bool {
	_, ok := rest.ParseUUID(ident)
	return ok
}

// findIn returns the item of a kind that has an identifier.
func findIn[T any](h *Handlers, r *rest.Request, kind catalog.Kind[T], ident string) (*T, error) {
	key, err := KeyOf(ident)
	if err != nil {
		return nil, err
	}
	item, err := kind.Find(r.Ctx, h.scope(r), key)
	if model.Refused(err, model.NotFound) && !isUUID(ident) && r.CutJSONFrom(ident) {
		return kind.Find(r.Ctx, h.scope(r), catalog.ByName(ident+".json"))
	}
	return item, err
}

// findNode returns the node with a UUID or, if the version has names, a name.
func (h *Handlers) findNode(r *rest.Request, ident string) (*node, error) {
	return h.findNodeAs(r, catalog.Nodes, ident)
}

func (h *Handlers) findNodeAs(r *rest.Request, kind catalog.Kind[node], ident string) (*node, error) {
	if !isUUID(ident) {
		if _, err := KeyOf(ident); err != nil {
			return nil, err
		}
		if r.Version < 5 {
			return nil, rest.NotFound("Node %s could not be found: names need API version 1.5 or later, "+
				"named in the %s header.", ident, rest.VersionHeader)
		}
		if err := checkNodeName(r, &ident); err != nil {
			return nil, err
		}
	}
	n, err := findIn(h, r, kind, ident)
	if err == nil {
		r.KnowSecrets(n.Secrets)
	}
	return n, err
}

// checkNodeName refuses a name, if there is one, that the request's version does not allow.
func checkNodeName(r *rest.Request, name *string) error {
	if name != nil && r.Version < 10 && !hostNamePattern.MatchString(*name) {
		return rest.TooEarly(http.StatusBadRequest, "A name that is not a host name", 10)
	}
	return nil
}

// namedInBody turns the 404 for a missing item into a 400, because the request's own resource exists.
func namedInBody(err error) error {
	if model.Refused(err, model.NotFound) {
		return rest.Invalid("%v", err)
	}
	return err
}
