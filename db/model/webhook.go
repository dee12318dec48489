package model

import "time"

// Look is one process's turn to compare the attention list with what the webhook was told.
type Look struct {
	Number int64
	At     time.Time
	// Waiting counts the notices in the outbox.
	Waiting int
}

// WatchedNode is a node that has a problem, or had one lately.
type WatchedNode struct {
	NodeName
	// Told is the problem of the node's last notice, and is empty if that told of its end.
	Told   Problem
	ToldAt time.Time
	// Repeats counts the problems that were told in close succession.
	Repeats int
	// Seen is the problem that every look since SeenAt has found.
	Seen   Problem
	SeenAt time.Time
}

// Findings are what a look changes.
type Findings struct {
	Notices []NodeNotice
	Watched []WatchedNode
	// Forgotten are the UUIDs of nodes that need no more watching.
	Forgotten []string
}

// Outbox is the state of the webhook's deliveries.
type Outbox struct {
	Now time.Time
	// LookedAt is when the last completed look began.
	LookedAt time.Time
	// Waiting counts the notices that are in no message yet. Oldest and Newest are Now if there is none.
	Waiting        int
	Oldest, Newest time.Time
	HasRollout     bool
	// InMessage counts the notices of the message that is being delivered, and is zero if there is none.
	InMessage int
	// Undelivered is the age of the oldest notice, in the message or not.
	Undelivered time.Duration
	// ComposedAt and Recent are those of the last message.
	ComposedAt time.Time
	Recent     int
}

// Message is what one request to the webhook carries.
type Message struct {
	ID, Body string
	// Attempts includes the one under way.
	Attempts int
}
