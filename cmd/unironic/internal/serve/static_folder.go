package serve

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"unironic/internal/confine"
	"unironic/internal/stall"
)

// staticStall is how long a client may take no data. A whole disk image may take far longer.
const staticStall = 10 * time.Minute

// staticFolder serves a folder's files to anyone. It lists nothing, hides names that start with a
// dot, and follows no link out of the folder.
type staticFolder struct {
	dir    string
	offers func(name string) bool
}

func isImage(name string) bool      { return strings.HasPrefix(name, "/images/") }
func isAgentImage(name string) bool { return strings.HasPrefix(path.Base(name), "ironic") }

// isMedia is true of the folders in which Ironic leaves the ISOs that BMCs have mounted.
func isMedia(name string) bool {
	return strings.HasPrefix(name, "/redfish/") || strings.HasPrefix(name, "/ilo/")
}

// before tries the folder first, and passes to next the requests for which it has no file.
func (f staticFolder) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !f.serve(w, r) {
			next.ServeHTTP(w, r)
		}
	})
}

// behind tries the folder only if first answers 404, so that a script that Ironic left there cannot hide ours.
func (f staticFolder) behind(first http.Handler) http.Handler {
	if f.dir == "" {
		return first
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		attempt := &notFoundCatcher{ResponseWriter: w}
		if first.ServeHTTP(attempt, r); attempt.missing {
			clear(w.Header())
			f.before(http.NotFoundHandler()).ServeHTTP(w, r)
		}
	})
}

func (f staticFolder) serve(w http.ResponseWriter, r *http.Request) (served bool) {
	name := path.Clean("/" + r.URL.Path)
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	if f.dir == "" || !isRead || strings.Contains(name, "/.") || !f.offers(name) {
		return false
	}
	file, err := f.open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir() // an empty 200, which probes ask for
	}
	// Never serve HTML: on the API's origin, its scripts would run with the browser's saved password.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	http.ServeContent(stall.Limit(w, staticStall), r, "", info.ModTime(), file)
	return true
}

func (f staticFolder) open(name string) (*os.File, error) {
	root, err := confine.Resolve(f.dir)
	if err != nil {
		return nil, err
	}
	return confine.Open(filepath.Join(root, name), root)
}

// notFoundCatcher swallows a 404, so that another handler can answer instead.
type notFoundCatcher struct {
	http.ResponseWriter
	missing bool
}

func (w *notFoundCatcher) WriteHeader(status int) {
	if w.missing = status == http.StatusNotFound; !w.missing {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *notFoundCatcher) Write(data []byte) (int, error) {
	if w.missing {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w *notFoundCatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
