package model

import "time"

// Record is what every resource beside nodes begins with.
type Record struct {
	ID        int64
	UUID      string
	CreatedAt time.Time
	UpdatedAt *time.Time
}
