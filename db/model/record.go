package model

import "time"

// Record is what every resource beside nodes begins with.
type Record struct {
	ID        int64      `json:"ID"`
	UUID      string     `json:"UUID"`
	CreatedAt time.Time  `json:"CreatedAt"`
	UpdatedAt *time.Time `json:"UpdatedAt"`
}

// Base gives generic code the Record of a resource that embeds one.
func (r *Record) Base() *Record { return r }
