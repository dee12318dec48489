package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/textproto"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// refusalGrace is how long to wait for the BMC's answer after it has cut off an upload.
const refusalGrace = 2 * time.Second

var oddInFileName = regexp.MustCompile(`[^\w.+-]`)

// upload is a firmware image to push.
type upload struct {
	name  string
	image *io.SectionReader
}

// fileName keeps the extension, by which iDRAC knows an image's kind, and nothing that needs quoting.
func (u *upload) fileName() string {
	name := oddInFileName.ReplaceAllString(path.Base("/"+u.name), "_")
	if strings.Trim(name, "._") == "" {
		return "firmware.bin"
	}
	return name
}

// requestBody can be sent any number of times. It is head alone, or an image between head and tail.
type requestBody struct {
	contentType string
	head, tail  []byte
	image       *io.SectionReader
}

func encodeBody(r request) (requestBody, error) {
	if r.body == nil {
		return requestBody{}, nil
	}
	encoded, err := json.Marshal(r.body)
	if err != nil || r.file == nil {
		return requestBody{contentType: "application/json", head: encoded}, err
	}
	// Writing to a buffer cannot fail.
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	parameters, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {`form-data; name="UpdateParameters"`}, "Content-Type": {"application/json"},
	})
	_, _ = parameters.Write(encoded)
	_, _ = form.CreateFormFile("UpdateFile", r.file.fileName())
	split := frame.Len()
	_ = form.Close()
	return requestBody{
		contentType: form.FormDataContentType(), head: frame.Bytes()[:split], image: r.file.image,
		tail: frame.Bytes()[split:],
	}, nil
}

func (b requestBody) size() int64 {
	if b.image == nil {
		return int64(len(b.head))
	}
	return int64(len(b.head)+len(b.tail)) + b.image.Size()
}

// transfer is one sending of a body, with its timeout. The timeout starts again once connected, and whenever the BMC
// accepts more of an image.
type transfer struct {
	requestBody
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
	sent   atomic.Int64
}

func (b requestBody) start(method string, connect, limit time.Duration, cancel context.CancelCauseFunc) *transfer {
	t := &transfer{requestBody: b, limit: limit, cancel: cancel}
	t.timer = time.AfterFunc(connect+limit, func() {
		if sent := t.sent.Load(); b.image != nil && sent < b.image.Size() {
			cancel(fmt.Errorf("the upload stalled for %s, at %d of %d bytes", limit, sent, b.image.Size()))
			return
		}
		cancel(fmt.Errorf("%s timed out after %s", method, limit))
	})
	return t
}

func (t *transfer) advance() { t.timer.Reset(t.limit) }

func (t *transfer) stop() { t.timer.Stop() }

func (t *transfer) body() io.Reader {
	switch {
	case t.image != nil:
		return io.MultiReader(bytes.NewReader(t.head), t, bytes.NewReader(t.tail))
	case len(t.head) > 0:
		return bytes.NewReader(t.head)
	default:
		return http.NoBody
	}
}

// Read gives the next part of the image.
func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.image.ReadAt(p, t.sent.Load())
	if t.sent.Add(int64(n)) < t.image.Size() && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil && !errors.Is(err, io.EOF) {
		t.cancel(&imageError{err})
	}
	t.advance()
	return n, err
}

// imageError is a failure on our side, which must not be blamed on the BMC.
type imageError struct{ cause error }

func (e *imageError) Error() string {
	return "read the conductor's copy of the image: " + e.cause.Error()
}

// uploadConn holds back a failed write until the answer has been read. A BMC that refuses an upload
// hangs up in the middle of it, and net/http would report the broken pipe in place of the refusal.
type uploadConn struct {
	net.Conn
	closed     chan struct{}
	markClosed func()
}

func newUploadConn(conn net.Conn) *uploadConn {
	closed := make(chan struct{})
	return &uploadConn{Conn: conn, closed: closed, markClosed: sync.OnceFunc(func() { close(closed) })}
}

func (c *uploadConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.closed:
		case <-time.After(refusalGrace):
		}
	}
	return n, err
}

func (c *uploadConn) Close() error {
	c.markClosed()
	return c.Conn.Close()
}
