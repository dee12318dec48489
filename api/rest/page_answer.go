package rest

import (
	"cmp"
	"context"
	"sync"
)

// Cursor reads one page of a list in batches.
type Cursor[T any] interface {
	// Keys are the markers of the page's items, once the first batch has been read. An item that changes before its
	// batch is read may be left out.
	Keys() []string
	More() bool
	// Next visits the items of one batch, once the context's hold has room for them. If asStored is set, the objects
	// that are never masked may be model.StillEncoded.
	Next(ctx context.Context, asStored bool, visit func(*T)) error
}

// pageAnswer encodes a page a batch at a time, and sends each before it reads the next.
type pageAnswer[T any] struct {
	r      *Request
	form   *Form[T]
	fields []*Field[T]
	cursor Cursor[T]
	name   string
	marker *Field[T]
	// next sets the Link header and returns the next link. It is nil for a list that has only one page.
	next  func(marker string) string
	limit int

	buffer *[]byte
	// lastShown is the marker of the last item so far.
	lastShown string
}

// pageBuffers are reused, because growing one to a page's megabytes takes longer than filling it.
var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

// begin reads the first batch, whose failure can still be an error answer.
func (p *pageAnswer[T]) begin() (any, error) {
	p.buffer = pageBuffers.Get().(*[]byte)
	*p.buffer = append(appendString(append((*p.buffer)[:0], '{'), p.name), ':', '[')
	if err := p.readBatch(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *pageAnswer[T]) readBatch() error {
	out := *p.buffer
	err := p.cursor.Next(p.r.Ctx, !p.r.HidesSecrets, func(item *T) {
		if p.lastShown != "" {
			out = append(out, ',')
		}
		out, p.lastShown = p.form.AppendItem(out, p.r, item, p.fields), p.marker.Value.Get(p.r, item).(string)
	})
	if err == nil && !p.cursor.More() {
		out = append(out, ']')
		if p.hasNext() {
			// An item that was left out may be deleted, and is then no marker.
			out = appendString(append(out, `,"next":`...), p.next(cmp.Or(p.lastShown, p.lastKey())))
		}
		out = append(out, '}')
	}
	*p.buffer = out
	return err
}

func (p *pageAnswer[T]) hasNext() bool { return p.next != nil && len(p.cursor.Keys()) == p.limit }

func (p *pageAnswer[T]) lastKey() string {
	keys := p.cursor.Keys()
	return keys[len(keys)-1]
}

func (p *pageAnswer[T]) stream() error {
	if !p.cursor.More() {
		writeWhole(p.r, jsonType, *p.buffer)
		pageBuffers.Put(p.buffer)
		return nil
	}
	if p.hasNext() {
		p.next(p.lastKey())
	}
	writeHeader(p.r, jsonType)
	for send(p.r, *p.buffer) == nil && p.cursor.More() {
		*p.buffer = nil // The budget does not count it while the next batch waits for its turn.
		if err := p.readBatch(); err != nil {
			return err
		}
	}
	return nil
}
