package sim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// File is a file on the rack's origin.
type File struct {
	Name   string
	URL    string
	SHA256 string
	Size   int64
}

// Images are the synthetic files that every origin serves. Their bytes never vary.
type Images struct {
	Kernel     File
	Ramdisk    File
	Bootloader File // stands for an EFI system partition image
	Disk       File // a raw whole-disk image
	LiveISO    File // boots in both modes, and runs no agent
	Checksums  File // SHA256SUMS, covering the files above
}

// Images describes the origin's standard files.
func (r *Rack) Images() Images { return r.origin.images }

// Publish adds a file to the origin, or replaces the one of that name.
func (r *Rack) Publish(name string, content []byte) File {
	return r.origin.publish(name, bytes.Clone(content))
}

// AgentISO publishes a ready-made agent ISO, for use as deploy_iso. It boots in both
// modes and holds the API's URL but no token, so its agent gets one from lookup.
// The parameters are added to its kernel line.
func (r *Rack) AgentISO(apiURL string, parameters ...string) File {
	line := strings.Join(append([]string{"ipa-api-url=" + apiURL}, parameters...), " ")
	name := "agent-" + sha256Hex([]byte(line))[:8] + ".iso"
	return r.origin.publish(name, bootableISO("AGENT", line))
}

// Downloads counts the GET requests for a file that were answered with all of it.
func (r *Rack) Downloads(file File) int {
	r.origin.mu.Lock()
	defer r.origin.mu.Unlock()
	return r.origin.downloads[file.Name]
}

// origin is a web server for images, with HEAD, Range and ETag.
type origin struct {
	url    string
	images Images

	mu        sync.Mutex
	files     map[string]published
	downloads map[string]int
}

type published struct {
	content []byte
	sha256  string
}

func startOrigin(rack *Rack) (*origin, error) {
	listener, err := rack.listen(rack.config.OriginPort)
	if err != nil {
		return nil, err
	}
	o := &origin{url: rack.url(false, portOf(listener)), files: map[string]published{}, downloads: map[string]int{}}
	var sums []byte
	listed := func(name string, content []byte) File {
		file := o.publish(name, content)
		sums = fmt.Appendf(sums, "%s  %s\n", file.SHA256, name)
		return file
	}
	o.images = Images{
		Kernel:     listed("agent.kernel", synthetic("kernel", 48_001)),
		Ramdisk:    listed("agent.initramfs", synthetic("ramdisk", 200_003)),
		Bootloader: listed("esp.img", synthetic("bootloader", 64<<10)),
		Disk:       listed("disk.raw", synthetic("disk", 1<<20)),
		LiveISO:    listed("live.iso", bootableISO("LIVE", "boot=live")),
	}
	o.images.Checksums = o.publish("SHA256SUMS", sums)
	rack.serve(rack.ctx, listener, nil, o.serveHTTP)
	return o, nil
}

func (o *origin) publish(name string, content []byte) File {
	sum := sha256Hex(content)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.files[name] = published{content, sum}
	path := url.URL{Path: "/" + name}
	return File{Name: name, URL: o.url + path.EscapedPath(), SHA256: sum, Size: int64(len(content))}
}

func (o *origin) serveHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	o.mu.Lock()
	file, found := o.files[name]
	o.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", `"`+file.sha256+`"`)
	w.Header().Set("Content-Type", "application/octet-stream")
	counted := statusWatcher{w, func(status int) {
		if status == http.StatusOK && r.Method == http.MethodGet {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.downloads[name]++
		}
	}}
	http.ServeContent(counted, r, name, time.Time{}, bytes.NewReader(file.content))
}

type statusWatcher struct {
	http.ResponseWriter
	notify func(status int)
}

func (w statusWatcher) WriteHeader(status int) {
	w.notify(status)
	w.ResponseWriter.WriteHeader(status)
}

// synthetic returns noise that depends only on its arguments, so that a misplaced byte changes the sum.
func synthetic(seed string, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(content) // never fails
	return content
}

func sha256Hex(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
