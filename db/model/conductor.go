package model

import "time"

// Conductor is every process that has run under one name.
type Conductor struct {
	Name      string
	Group     string
	Alive     bool
	CreatedAt time.Time
	UpdatedAt time.Time
}
