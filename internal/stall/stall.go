// Package stall lets an HTTP answer take any time, as long as the client keeps reading.
//
// A stall is a time in which the client takes no data. A disk image or an event stream outlasts any timeout for a
// whole answer, so only the stalls are limited.
package stall

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// Limit returns a writer that gives each write its own deadline, in place of the server's for the whole answer.
func Limit(w http.ResponseWriter, longest time.Duration) http.ResponseWriter {
	return writer{ResponseWriter: w, longest: longest}
}

type writer struct {
	http.ResponseWriter
	longest time.Duration
}

func (w writer) Write(data []byte) (int, error) {
	// This fails only if the writer has no deadlines, or if the connection is closed, which Write reports.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.longest))
	return w.ResponseWriter.Write(data)
}

// copyBuffers hold a BMC's usual range whole.
var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// ReadFrom spares io.Copy a new buffer for each answer.
func (w writer) ReadFrom(content io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, content, buffer[:])
}
