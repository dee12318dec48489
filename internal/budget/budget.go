// Package budget bounds the memory that a process spends on large requests and large stored items. Work that does not
// fit waits for its turn, and small work never waits.
//
// Terms: the budget is divided into pools, one for each stage of the work. A pool has a lane for each range of sizes,
// so that the small do not queue behind the large. A hold is what one piece of work has of one pool. A footprint is an
// estimate of the memory that something takes once it is decoded.
//
// Two rules prevent deadlock. Pools are taken in the order of Budget's fields. And nothing waits for a pool while it
// has a database connection.
package budget

import (
	"context"
	"time"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// Free is the footprint up to which work is not counted. Heartbeats and ordinary items are far below it.
	Free = 768 * kib
	// FreeTransfer is the same for the bytes of a body or an answer.
	FreeTransfer = 64 * kib

	// DefaultWait outlasts the slowest upload that is allowed.
	DefaultWait = 2 * time.Minute
)

// Budget is shared by all the roles of a process.
type Budget struct {
	// Incoming is for the bodies of requests, from their arrival to their answer.
	Incoming *Pool
	// Leased is for the nodes and plans that a conductor keeps while it waits for their machines.
	Leased *Pool
	// Work is for decoding, copying and encoding. It is never held while a client sends or reads.
	Work *Pool
	// Outgoing is for answers that clients have yet to read.
	Outgoing *Pool
}

// New returns a budget that keeps a process under 512 MiB. Work gives up if its queue stands still for longestWait.
func New(longestWait time.Duration) *Budget {
	return &Budget{
		Incoming: NewPool(longestWait, Lane{256 * kib, 4 * mib}, Lane{2 * mib, 12 * mib}, Lane{Capacity: 128 * mib}),
		Leased:   NewPool(longestWait, Lane{8 * mib, 16 * mib}, Lane{Capacity: 32 * mib}),
		Work:     NewPool(longestWait, Lane{8 * mib, 32 * mib}, Lane{Capacity: 160 * mib}),
		Outgoing: NewPool(longestWait, Lane{4 * mib, 64 * mib}, Lane{Capacity: 16 * mib}),
	}
}

// Held is the total of all holds.
func (b *Budget) Held() int64 {
	return b.Incoming.Held() + b.Leased.Held() + b.Work.Held() + b.Outgoing.Held()
}

type holdKey struct{}

// With returns a context whose work is counted in the hold.
func With(ctx context.Context, hold *Hold) context.Context {
	return context.WithValue(ctx, holdKey{}, hold)
}

// From returns the context's hold. Without one it returns nil, which admits everything.
func From(ctx context.Context) *Hold {
	hold, _ := ctx.Value(holdKey{}).(*Hold)
	return hold
}

// Reserve adds a footprint to the context's hold, unless it is free.
func Reserve(ctx context.Context, footprint int64) error {
	if footprint <= Free {
		return nil
	}
	return From(ctx).Grow(ctx, footprint)
}
