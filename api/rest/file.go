package rest

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strconv"
	"strings"
)

// File is an answer of any media type.
type File struct {
	MediaType string
	Content   []byte
}

func (f File) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", f.MediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(f.Content)))
	_, _ = w.Write(f.Content) // This fails only if the client has gone.
}

// compressFrom is the size from which compressing is worth its time.
const compressFrom = 64 << 10

// Compressed is JSON that may be large, and is then sent with gzip to a client that accepts it.
type Compressed []byte

func (content Compressed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Vary", "Accept-Encoding")
	if len(content) >= compressFrom && takesGzip(r) {
		var buffer bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
		_, _ = writer.Write(content) // Writing to a buffer cannot fail.
		_ = writer.Close()
		content = buffer.Bytes()
		w.Header().Set("Content-Encoding", "gzip")
	}
	File{"application/json", content}.ServeHTTP(w, r)
}

func takesGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		// A coding with a weight may be a refusal (q=0). Not compressing is always allowed, so it is not parsed.
		if strings.TrimSpace(coding) == "gzip" {
			return true
		}
	}
	return false
}
