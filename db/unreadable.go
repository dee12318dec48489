package db

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"unironic/db/model"
)

// This file keeps one value that cannot be decoded from failing the read of its row, and of the list around that.

// objectOrStandIn reads an object, or gives model.UnreadableObject in its place. NULL leaves it alone.
type objectOrStandIn struct {
	column sql.Scanner
	object *model.Object
}

func (s *Store) sealedOrStandIn(into *model.Object) objectOrStandIn {
	return objectOrStandIn{sealedObject(s.key, into), into}
}

func (c objectOrStandIn) Scan(src any) error {
	if src != nil && c.column.Scan(src) != nil {
		*c.object = model.UnreadableObject()
	}
	return nil
}

// listOrStandIn is objectOrStandIn for a list of objects, whose only item is then the stand-in.
type listOrStandIn struct {
	column sql.Scanner
	list   *[]model.Object
}

func (c listOrStandIn) Scan(src any) error {
	if c.column.Scan(src) != nil {
		*c.list = []model.Object{model.UnreadableObject()}
	}
	return nil
}

// bestEffort reads a JSON column that nothing depends on. It keeps the members that have the right type.
type bestEffort[T any] struct {
	into *T
}

func (c bestEffort[T]) Scan(src any) error {
	switch src := src.(type) {
	case nil:
	case []byte:
		_ = json.Unmarshal(src, c.into)
	case string:
		_ = json.Unmarshal([]byte(src), c.into)
	default:
		return fmt.Errorf("read JSON from %T", src)
	}
	return nil
}

// standIn fills a scan target of a node whose column failed to decode, and reports whether it could.
func standIn(target any, raw []byte) bool {
	switch target := target.(type) {
	case objectColumn:
		*target.object = model.UnreadableObject()
	case sealedColumn:
		return target.decode(unreadableJSON) == nil
	case *[]string:
		*target = []string{}
	case *map[string]string:
		*target = map[string]string{} // Validation then names the interface that is missing.
	case *sharedInterfaces:
		*target = sharedInterfaces{}
	case *model.Reason, **model.Reason, *model.Learned:
		_ = json.Unmarshal(raw, target) // It keeps the members that have the right type.
	default:
		return false
	}
	return true
}

var unreadableJSON, _ = json.Marshal(model.UnreadableObject())
