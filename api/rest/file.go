package rest

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
)

// File is an answer of any media type.
type File struct {
	MediaType string
	Content   []byte
}

// compressFrom is the size from which compressing is worth its time.
const compressFrom = 64 << 10

// Compressed is JSON that may be large, and is then sent with gzip to a client that accepts it.
type Compressed []byte

// encodedFor sets the headers that go with the bytes it returns.
func (content Compressed) encodedFor(r *Request) []byte {
	r.SetHeader("Vary", "Accept-Encoding")
	if len(content) < compressFrom || !TakesGzip(r.HTTP) {
		return content
	}
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	_, _ = writer.Write(content) // Writing to a buffer cannot fail.
	_ = writer.Close()
	r.SetHeader("Content-Encoding", "gzip")
	return buffer.Bytes()
}

// TakesGzip reports whether the client accepts a compressed answer.
func TakesGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		// A coding with a weight may be a refusal (q=0). Not compressing is always allowed, so it is not parsed.
		if strings.TrimSpace(coding) == "gzip" {
			return true
		}
	}
	return false
}
