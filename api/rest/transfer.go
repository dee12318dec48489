package rest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"unironic/internal/budget"
)

// This file moves large bodies and answers, so that a slow client holds little of the memory budget, and not for long.

const (
	// ReadTimeout lets a body of 64 MiB arrive at about 10 Mbit/s. It starts anew when a large body's turn comes.
	ReadTimeout = time.Minute
	// WriteTimeout starts when the answer is ready, and anew for each batch of a list.
	WriteTimeout = 2 * time.Minute

	// A client that takes longer than paceTime for paceBytes is cut off, if others wait for its memory. The time
	// outlasts the pauses of a busy client.
	paceTime   = 10 * time.Second
	paceBytes  = MiB
	paceRetry  = 250 * time.Millisecond
	pieceBytes = 128 << 10
)

// pace watches one transfer.
type pace struct {
	mutex        sync.Mutex
	timer        *time.Timer
	moved        int
	stopped, cut bool
}

// watchPace calls setDeadline to cut the client off.
func watchPace(hold *budget.Hold, setDeadline func(time.Time) error) *pace {
	p := &pace{}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.timer = time.AfterFunc(paceTime, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		switch {
		case p.stopped:
		case hold.Contended():
			p.cut = true
			_ = setDeadline(time.Now())
		default:
			p.timer.Reset(paceRetry)
		}
	})
	return p
}

func (p *pace) add(bytes int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.moved += bytes; p.moved >= paceBytes {
		p.moved = 0
		p.timer.Reset(paceTime)
	}
}

// stop reports whether the client was cut off.
func (p *pace) stop() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopped = true
	p.timer.Stop()
	return p.cut
}

var errBodyCutShort = Invalid("The request body did not arrive whole.")

// readBody takes the start of a body at once, and the rest when the budget has room for all of it. A body of unknown
// length counts as the largest that its route allows, until it has arrived.
func readBody(r *Request) ([]byte, error) {
	limit := cmp.Or(r.Route.MaxBody, maxBodyBytes)
	overLimit := func() error { return tooLarge("The request body is larger than %d MiB.", limit/MiB) }
	if r.HTTP.ContentLength > limit {
		return nil, overLimit()
	}
	start, err := io.ReadAll(io.LimitReader(r.HTTP.Body, budget.FreeTransfer+1))
	if err != nil {
		return nil, errBodyCutShort
	} else if len(start) <= budget.FreeTransfer {
		return start, nil
	}

	size := limit
	if r.HTTP.ContentLength > 0 {
		size = r.HTTP.ContentLength
	}
	err = r.incoming.Grow(r.Ctx, size)
	// These fail only if the connection is closed, or has no deadlines.
	connection := http.NewResponseController(r.w)
	_ = connection.SetReadDeadline(time.Now().Add(ReadTimeout))
	if err != nil {
		// Many clients read no answer until they have sent everything.
		_, _ = io.CopyN(io.Discard, r.HTTP.Body, limit)
		return nil, err
	}
	data := append(make([]byte, 0, size+1), start...)
	watch := watchPace(r.incoming, connection.SetReadDeadline)
	for err == nil && len(data) < cap(data) {
		var count int
		count, err = r.HTTP.Body.Read(data[len(data):cap(data)])
		data = data[:len(data)+count]
		watch.add(count)
	}
	switch cut := watch.stop(); {
	case cut:
		return nil, Refuse(http.StatusRequestTimeout,
			"The request body arrived too slowly, while other large requests were waiting for its memory.")
	case int64(len(data)) > limit:
		return nil, overLimit()
	case !errors.Is(err, io.EOF):
		return nil, errBodyCutShort
	case len(data) < cap(data)/2:
		data = bytes.Clone(data)
		r.incoming.ShrinkTo(int64(len(data)))
	}
	return data, nil
}

// send writes an answer, or one batch of a list. All else that the request has decoded must be garbage by now.
func send(r *Request, data []byte) error {
	defer r.outgoing.Release()
	size := int64(len(data))
	r.work.ShrinkTo(size)
	if size > budget.FreeTransfer {
		// If no room comes, the answer goes out all the same: its change may be committed, and its memory is spent.
		_ = r.outgoing.Grow(r.Ctx, size)
	}
	r.work.Release()
	connection := http.NewResponseController(r.w)
	_ = connection.SetWriteDeadline(time.Now().Add(WriteTimeout))
	if size <= budget.FreeTransfer {
		_, err := r.w.Write(data)
		return err
	}
	watch := watchPace(r.outgoing, connection.SetWriteDeadline)
	defer watch.stop()
	for piece := range slices.Chunk(data, pieceBytes) {
		if _, err := r.w.Write(piece); err != nil {
			return err
		}
		watch.add(len(piece))
	}
	return nil
}
