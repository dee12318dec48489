package openfiles

import "context"

// Hold takes one file until release is called, for a connection that stays open. It is never asked to give way, so
// callers together may hold a quarter of the gate's files at most.
func (g *Gate) Hold(ctx context.Context) (release func(), err error) {
	if g == nil {
		return func() {}, nil
	}
	turn := &Turn{gate: g, lane: firstTry, files: 1, admitted: make(chan struct{}), kept: true}
	if err := g.await(ctx, turn); err != nil {
		return nil, err
	}
	return func() { g.leave(turn) }, nil
}
