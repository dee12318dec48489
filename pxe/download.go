package pxe

import (
	"bytes"
	"context"
	"errors"
	"io"

	"unironic/pxe/cache"
)

// A client is told only one of these two errors, never the cause.
var (
	errNotFound   = errors.New("no such file")
	errUnservable = errors.New("this file cannot be served; the server's log says why")
)

func isNotFound(err error) bool {
	refused, _ := errors.AsType[refusal](err)
	return refused.missing || errors.Is(err, errNotFound) || errors.Is(err, ErrNoBoot)
}

// isRetryable reports whether an origin is unavailable, or the lookup of a record failed.
func isRetryable(err error) bool {
	_, isRefusal := errors.AsType[refusal](err)
	return !isNotFound(err) && !errors.Is(err, ErrBadRecord) && (!isRefusal || errors.Is(err, cache.ErrUnavailable))
}

// download is an opened answer, ready for HTTP or TFTP. It must be closed.
type download struct {
	content     io.ReaderAt
	size        int64
	contentType string
	etag        string
	// record is the boot that the download belongs to, if any, and name says which of its files this is.
	record Record
	name   string
	// onOpen is the milestone that opening it reaches.
	onOpen Milestone
	marks  []mark
	files  []io.Closer
	// disc is set for an ISO.
	disc disc
}

// mark is a milestone that is reached by reading any byte from start up to end.
type mark struct {
	start, end int64
	milestone  Milestone
}

const (
	binaryType = "application/octet-stream"
	efiType    = "application/efi"
	efiISOType = "application/vnd.efi-iso"
	textType   = "text/plain; charset=utf-8"
)

func inMemory(content []byte, contentType string) *download {
	return &download{content: bytes.NewReader(content), size: int64(len(content)), contentType: contentType}
}

func fromCache(ctx context.Context, c *cache.Cache, record Record, name string, pin *cache.Pin) (*download, error) {
	if pin == nil {
		return nil, errNotFound
	}
	file, err := c.Open(ctx, *pin)
	if err != nil {
		return nil, refusal{record: record, file: name, cause: err}
	}
	return &download{
		content: file, size: pin.Size, contentType: binaryType, etag: pin.SHA256, record: record, name: name,
		files: []io.Closer{file},
	}, nil
}

// markEnd makes reading the last byte a milestone, which a transfer that breaks off does not reach.
func (d *download) markEnd(milestone Milestone) {
	d.marks = append(d.marks, mark{start: d.size - 1, end: d.size, milestone: milestone})
}

// start returns the content, and reports milestones as it is read.
func (d *download) start(ctx context.Context, progress *Progress) *io.SectionReader {
	report := func(milestone Milestone) { progress.Reached(ctx, d.record, milestone) }
	failed := func(err error) { progress.refused(ctx, refusal{record: d.record, file: d.name, cause: err}) }
	progress.served(ctx, d.record, d.name)
	if d.onOpen != "" {
		report(d.onOpen)
	}
	return io.NewSectionReader(markedReader{d.content, d.marks, report, failed}, 0, d.size)
}

func (d *download) close() {
	for _, file := range d.files {
		_ = file.Close() // Nothing was written.
	}
}

type markedReader struct {
	content io.ReaderAt
	marks   []mark
	report  func(Milestone)
	failed  func(error)
}

func (r markedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.content.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed(err)
	}
	for _, m := range r.marks {
		if n > 0 && offset < m.end && offset+int64(n) > m.start {
			r.report(m.milestone)
		}
	}
	return n, err
}
