package model

// Chassis is a label for nodes that share an enclosure.
type Chassis struct {
	Record
	Description *string
	Extra       Object
}
