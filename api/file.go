package api

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strconv"
	"strings"
)

// file is an answer of any media type.
type file struct {
	mediaType string
	content   []byte
}

func (f file) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", f.mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(f.content)))
	_, _ = w.Write(f.content) // the client has gone
}

// compressFrom is the size from which compressing is worth its time.
const compressFrom = 64 << 10

// compressed is JSON that may be large, and is then sent with gzip to a client that takes that.
type compressed []byte

func (content compressed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Vary", "Accept-Encoding")
	if len(content) >= compressFrom && takesGzip(r) {
		var buffer bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
		_, _ = writer.Write(content) // a buffer takes all
		_ = writer.Close()
		content = buffer.Bytes()
		w.Header().Set("Content-Encoding", "gzip")
	}
	file{"application/json", content}.ServeHTTP(w, r)
}

func takesGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		// One with a weight may be a refusal, and no compression is always allowed.
		if strings.TrimSpace(coding) == "gzip" {
			return true
		}
	}
	return false
}
