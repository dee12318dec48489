package model

import (
	"encoding/json"
	"time"
)

// SearchField names a value of a node that a search can test, sort by or show. Beside the constants, each name in a
// SearchEntry's Hardware, Members and Settings is one.
type SearchField string

// The fields that are read from the node itself.
const (
	FieldName          SearchField = "name"
	FieldUUID          SearchField = "uuid"
	FieldState         SearchField = "state"
	FieldSince         SearchField = "since"
	FieldCategory      SearchField = "category"
	FieldProblem       SearchField = "problem"
	FieldPower         SearchField = "power"
	FieldHealth        SearchField = "health"
	FieldMaintenance   SearchField = "maintenance"
	FieldFault         SearchField = "fault"
	FieldProtected     SearchField = "protected"
	FieldRetired       SearchField = "retired"
	FieldOwner         SearchField = "owner"
	FieldLessee        SearchField = "lessee"
	FieldTraits        SearchField = "traits"
	FieldResourceClass SearchField = "resource_class"
	FieldDriver        SearchField = "driver"
	FieldGroup         SearchField = "group"
	FieldShard         SearchField = "shard"
	FieldParent        SearchField = "parent_node"
)

// The fields of Spellings.
const (
	SpeltName        SearchField = "spelt name"
	SpeltUUIDs       SearchField = "spelt uuids"
	SpeltMACs        SearchField = "spelt macs"
	SpeltHosts       SearchField = "spelt hosts"
	SpeltAddresses   SearchField = "spelt addresses"
	SpeltSerials     SearchField = "spelt serials"
	SpeltDiskSerials SearchField = "spelt disk serials"
)

// The names in Members and Settings begin with these.
const (
	ExtraPrefix      = "extra."
	PropertiesPrefix = "properties."
	SettingPrefix    = "setting."
)

// Comparison is how a SearchTest compares. All ignore letter case, and want their operands in lower case.
type Comparison string

const (
	IsSet     Comparison = "set"
	IsUnset   Comparison = "unset"
	IsEqual   Comparison = "="
	IsLess    Comparison = "<"
	IsAtMost  Comparison = "<="
	IsMore    Comparison = ">"
	IsAtLeast Comparison = ">="
	// IsLike takes patterns of SQL's LIKE, and MatchesRegexp expressions that Go and PostgreSQL read alike.
	IsLike        Comparison = "like"
	MatchesRegexp Comparison = "regexp"
)

// Scale is what a value is compared or sorted as.
type Scale int

const (
	AsText Scale = iota
	// AsNumber makes a value that is no number unknown.
	AsNumber
	// AsOrder uses the field's text in SearchEntry.Orders.
	AsOrder
)

// SearchTest passes if the field, or any item of it, compares with any operand. Without a value, it neither passes nor
// fails: the result is unknown.
type SearchTest struct {
	Field      SearchField
	Comparison Comparison
	Scale      Scale
	Operands   []string
}

// SearchTerm passes if any of its tests does.
type SearchTerm struct {
	// Key is what unknown results are counted under. A term that has none fails in their place.
	Key     string
	AnyOf   []SearchTest
	Negated bool
}

// Search is the nodes that pass all of some terms.
type Search struct {
	Terms []SearchTerm
	// UUIDs narrows the search, unless it is nil.
	UUIDs []string
	// Problems holds FieldProblem by the node's UUID. It is worked out in Go.
	Problems map[string]Problem
}

// SearchPage selects a part of a search's nodes. Those that lack the sort field come last, and equals go by name.
type SearchPage struct {
	SortBy     SearchField
	Scale      Scale
	Descending bool
	// After is the last node of the page before, or nil.
	After *SearchPlace
	Limit int
	// Unknown selects the nodes that fail no term but do not pass all, in place of those that pass.
	Unknown bool
	// Among are ids that the page's nodes are known to be among, unless it is nil.
	Among []int64
}

// SearchPlace is where a node stands in a sorted search.
type SearchPlace struct {
	Value     *string
	NameOrder string
}

// SearchHit is a node of a page.
type SearchHit struct {
	UUID  string
	Place SearchPlace
}

// SearchCounts say how many nodes pass a search, and for how many that is unknown.
type SearchCounts struct {
	Total        int            `json:"total"`
	Unknown      int            `json:"unknown"`
	UnknownByKey map[string]int `json:"unknown_by_key"`
	// Few holds the ids of both sorts of nodes if there are few, and is nil otherwise.
	Few []int64 `json:"-"`
}

// FleetTotals count all the nodes that a caller sees.
type FleetTotals struct {
	Nodes int `json:"nodes"`
	// Maintenance includes failed nodes, unlike the category of that name.
	Maintenance int            `json:"maintenance"`
	Categories  map[string]int `json:"categories"`
	States      map[State]int  `json:"states"`
}

// DeletedNode is a node that only the history still has.
type DeletedNode struct {
	NodeName
	DeletedAt time.Time `json:"deleted_at"`
}

// SearchSources are what a node's entries are made from.
type SearchSources struct {
	// Node has its names, lessee, driver, Learned and the objects that may hold secrets.
	Node Node
	// MACs are those of its ports and port groups.
	MACs []string
	// These are the content of its facts, or nil.
	Inventory, Firmware, BIOS json.RawMessage
}

// SearchEntry is a row of the search index. Its JSON names are the columns. No text may hold a NUL.
type SearchEntry struct {
	NodeID int64 `json:"node_id"`
	// ForLessee marks a leased node's second entry, which is made only from what a lessee may read.
	ForLessee bool `json:"for_lessee"`
	// NameOrder sorts the nodes by name. It ends in the node's UUID.
	NameOrder string `json:"name_order"`
	Spellings
	// These map a field to a text, a number, a boolean or a list of them. An unknown one is left out.
	Hardware Object `json:"hardware"`
	Members  Object `json:"members"`
	Settings Object `json:"settings"`
	// Orders maps some fields to texts whose bytes sort as people sort the values.
	Orders Object `json:"orders"`
}

// Spellings hold what identifies a node, each in one spelling, in lower case. All but Name have a space on both sides
// of each item.
type Spellings struct {
	Name        string `json:"name"`
	UUIDs       string `json:"uuids,omitempty"`
	MACs        string `json:"macs,omitempty"`
	Hosts       string `json:"hosts,omitempty"`
	Addresses   string `json:"addresses,omitempty"`
	Serials     string `json:"serials,omitempty"`
	DiskSerials string `json:"disk_serials,omitempty"`
}
