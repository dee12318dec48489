package pxe

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"unironic/internal/stall"
	"unironic/pxe/cache"
)

// writeStall is how long a client may take no data. A BMC that streams an ISO pauses while the machine
// tests its memory, so this is generous.
const writeStall = 10 * time.Minute

// HandlerConfig configures the HTTP and TFTP servers for booting machines.
type HandlerConfig struct {
	Records Records
	// Revisions is not needed for TFTP.
	Revisions Revisions
	// Drives and Firmware may be nil.
	Drives   LargeConfigDrives
	Firmware FirmwareImages
	Cache    *cache.Cache
	// BaseURL is this server's HTTP address as machines reach it.
	BaseURL string
	// LoaderDir is searched for loaders before the installed packages are.
	LoaderDir string
	// MaxTransfers lowers the number of TFTP transfers at once, unless it is zero.
	MaxTransfers int
	Log          zerolog.Logger
}

type handler struct {
	media    media
	firmware firmware
	netboot  netboot
	discs    *mountedDiscs
	progress *Progress
	log      zerolog.Logger
}

// NewHandler serves boot files over HTTP, with HEAD and Range. It needs no authentication: what is
// secret lies behind a Record's Secret.
func NewHandler(cfg HandlerConfig) http.Handler {
	h := &handler{
		media:    media{records: cfg.Records, drives: cfg.Drives, cache: cfg.Cache, loaders: loaders{dir: cfg.LoaderDir}},
		firmware: firmware{images: cfg.Firmware, cache: cfg.Cache},
		netboot:  newNetboot(cfg),
		discs: &mountedDiscs{
			revisions: cfg.Revisions, cache: cfg.Cache, now: time.Now, byPath: map[string]*mountedDisc{},
		},
		progress: NewProgress(cfg.Records, cfg.Log),
		log:      cfg.Log,
	}
	if base, err := url.Parse(cfg.BaseURL); err == nil {
		h.netboot.root = strings.TrimRight(base.Path, "/")
	}
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "boot files are read-only", http.StatusMethodNotAllowed)
		return
	}
	d, err := h.open(r.Context(), r)
	if err != nil {
		h.progress.refused(r.Context(), err)
		h.refuse(w, r, err)
		return
	}
	defer d.close()
	w.Header().Set("Content-Type", d.contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if d.etag != "" {
		w.Header().Set("ETag", `"`+d.etag+`"`)
	}
	http.ServeContent(stall.Limit(w, writeStall), r, "", time.Time{}, d.start(r.Context(), h.progress))
}

func (h *handler) open(ctx context.Context, r *http.Request) (*download, error) {
	// A proxy in front may or may not have removed the advertised URL's path.
	path := strings.TrimLeft(strings.TrimPrefix(r.URL.Path, h.netboot.root+"/"), "/")
	secretPath := strings.TrimPrefix(path, publicFolder+"/")
	lookUp := func() (*download, error) {
		if secret, name, ok := splitMediaPath(secretPath); ok {
			return h.media.open(ctx, secret, name)
		}
		if rest, ok := strings.CutPrefix(secretPath, firmwareFolder+"/"); ok {
			return h.firmware.open(ctx, rest)
		}
		client, _ := netip.ParseAddrPort(r.RemoteAddr) // Only a milestone depends on it.
		return h.netboot.open(ctx, path, client.Addr())
	}
	if !namesDisc(secretPath) {
		return lookUp()
	}
	return h.discs.open(ctx, path, r.Header.Get("Range") != "", lookUp)
}

// namesDisc knows an ISO's path only as we hand it out, so that other spellings cannot fill the memory.
func namesDisc(path string) bool {
	if _, name, ok := splitMediaPath(path); ok {
		return name == isoName
	}
	match := nodeFile.FindStringSubmatch(path)
	return match != nil && match[2] == bootISOName
}

// refuse answers with an error. Clients are unauthenticated, so the cause goes only to the log; the path holds a
// secret, so it is not logged.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case isNotFound(err):
		http.Error(w, errNotFound.Error(), http.StatusNotFound)
		return
	case isRetryable(err):
		w.Header().Set("Retry-After", "2") // iPXE honours it.
		http.Error(w, "not available for now", http.StatusServiceUnavailable)
	default:
		http.Error(w, errUnservable.Error(), http.StatusBadGateway)
	}
	if r.Context().Err() == nil {
		h.log.Error().Err(err).Str("client", r.RemoteAddr).Msg("could not serve a boot file")
	}
}
