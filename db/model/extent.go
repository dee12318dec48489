package model

import "encoding/json"

// What decoded JSON takes beyond its text. Even a map of one member has room for eight.
const (
	objectBytes = 336
	valueBytes  = 48

	// JSONGrowth is how many times its text JSON takes once decoded, if it is all small objects.
	JSONGrowth = 48
)

// Extent is how much free-form JSON there is.
type Extent struct {
	// Objects leaves out empty ones, which are small. Values counts them all.
	// Text is the bytes of keys, strings and numbers.
	Objects, Values, Text int64
}

// Structure estimates the memory that the decoded JSON takes apart from its text. Each deep copy takes it again.
func (e Extent) Structure() int64 { return e.Objects*objectBytes + e.Values*valueBytes }

// Add counts a decoded value in.
func (e *Extent) Add(value any) {
	e.Values++
	switch value := value.(type) {
	case Object:
		e.Objects += int64(min(len(value), 1))
		for key, member := range value {
			e.Text += int64(len(key))
			e.Add(member)
		}
	case []any:
		for _, item := range value {
			e.Add(item)
		}
	case string:
		e.Text += int64(len(value))
	case json.Number:
		e.Text += int64(len(value))
	}
}

// Footprint estimates the memory that the node's free-form objects take.
func (n *Node) Footprint() int64 {
	var extent Extent
	for _, object := range n.objects() {
		extent.Add(*object)
	}
	return extent.Structure() + extent.Text
}
