package pxe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"unironic/pxe/cache"
)

// A client is told only one of these two errors, never the cause.
var (
	errNotFound   = errors.New("no such file")
	errUnservable = errors.New("this file cannot be served; the server's log says why")
)

func isNotFound(err error) bool { return errors.Is(err, errNotFound) || errors.Is(err, ErrNoBoot) }

// isRetryable reports whether an origin is unavailable, or the lookup of a record failed.
func isRetryable(err error) bool {
	_, isNodeError := errors.AsType[nodeError](err)
	return !isNotFound(err) && (!isNodeError || errors.Is(err, cache.ErrUnavailable))
}

// download is an opened answer, ready for HTTP or TFTP. It must be closed.
type download struct {
	content     io.ReaderAt
	size        int64
	contentType string
	etag        string
	// record is the boot that the download belongs to, if any. onOpen is the milestone that opening it reaches.
	record Record
	onOpen Milestone
	marks  []mark
	files  []*os.File
}

// mark is a milestone that is reached by reading any byte from start up to end.
type mark struct {
	start, end int64
	milestone  Milestone
}

const (
	binaryType = "application/octet-stream"
	efiType    = "application/efi"
	textType   = "text/plain; charset=utf-8"
)

func inMemory(content []byte, contentType string) *download {
	return &download{content: bytes.NewReader(content), size: int64(len(content)), contentType: contentType}
}

func fromCache(ctx context.Context, c *cache.Cache, record Record, pin *cache.Pin) (*download, error) {
	if pin == nil {
		return nil, errNotFound
	}
	file, err := c.Open(ctx, *pin)
	if err != nil {
		return nil, nodeError{node: record.Node, error: err}
	}
	return &download{
		content: file, size: pin.Size, contentType: binaryType, etag: pin.SHA256, record: record,
		files: []*os.File{file},
	}, nil
}

// markEnd makes reading the last byte a milestone, which a transfer that breaks off does not reach.
func (d *download) markEnd(milestone Milestone) {
	d.marks = append(d.marks, mark{start: d.size - 1, end: d.size, milestone: milestone})
}

// start returns the content, and reports milestones as it is read.
func (d *download) start(ctx context.Context, progress *Progress) *io.SectionReader {
	report := func(milestone Milestone) { progress.Reached(ctx, d.record, milestone) }
	if d.onOpen != "" {
		report(d.onOpen)
	}
	return io.NewSectionReader(markedReader{content: d.content, marks: d.marks, report: report}, 0, d.size)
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
}

func (r markedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.content.ReadAt(p, offset)
	for _, m := range r.marks {
		if n > 0 && offset < m.end && offset+int64(n) > m.start {
			r.report(m.milestone)
		}
	}
	return n, err
}

// nodeError names the node whose boot failed. The log cannot show the path instead, since that holds a secret.
type nodeError struct {
	error

	node string
}

func (e nodeError) Error() string { return "node " + e.node + ": " + e.error.Error() }

func (e nodeError) Unwrap() error { return e.error }
