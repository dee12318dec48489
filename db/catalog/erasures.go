package catalog

import (
	"time"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

// Erasures are for the project that owned the node at the time.
var Erasures = Kind[model.Erasure]{db.Erasures, visibility{access.ReadInternals, func(owners, _ []string) db.Condition {
	return db.OneOf("owner", owners)
}}}

// ErasuresOf keeps the records of a node, which may have been renamed or deleted.
func (s Scope) ErasuresOf(node Key) Filter[model.Erasure] {
	if node.column == "uuid" {
		return Filter[model.Erasure]{db.Equal("node_uuid", node.value)}
	}
	return Filter[model.Erasure]{db.OfNodesNamed(node.value, s.nodesAndEvents())}
}

// ErasuresWithSerial takes the serial number of a machine or a disk, or a disk's WWN.
func ErasuresWithSerial(serial string) Filter[model.Erasure] {
	return Filter[model.Erasure]{db.WithSerial(serial)}
}

func ErasuresSince(at time.Time) Filter[model.Erasure] {
	return Filter[model.Erasure]{db.EndedSince(at)}
}

func ErasuresBefore(at time.Time) Filter[model.Erasure] {
	return Filter[model.Erasure]{db.EndedBefore(at)}
}
