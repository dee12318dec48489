package model

import "time"

// Process is one run of unironic, as it announces itself to the others.
type Process struct {
	ID    string
	Roles []Role
	// URLs are those at which machines and BMCs reach its API and its boot service. Processes may share one.
	URLs []string
	// Peer is empty without the boot role.
	Peer Peer
}

// Peer is where a process offers the files in its cache to the others.
type Peer struct {
	URL string
	// Key signs each request.
	Key string
}

// ProcessStatus is what is known of a process that is running, or was.
type ProcessStatus struct {
	URLs       []string
	ServesBoot bool
	SeenAt     time.Time
	// Gone means that it has stopped, or has been silent while others were heard.
	Gone bool
}
