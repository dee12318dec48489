package cache

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"unironic/internal/stall"
)

const (
	peerPath = "/unironic/cache"
	// peerDialTimeout is short, since a machine is waiting and the peer's host may be gone.
	peerDialTimeout = 3 * time.Second
)

// Peer is another process's cache. It may have pinned bytes that their origin no longer has, or that are at the same
// file:// path only on its host.
type Peer struct {
	URL string
	Key string
}

func newPeerOrigins(cfg Config) *origins {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: peerDialTimeout}).DialContext, DisableKeepAlives: true,
		// The certificate is for the address that machines use. The bytes are checked against the pin, and a signature
		// is good for that one file.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12},
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: noRedirects}
	return &origins{client: client, stall: cfg.StallTimeout, sockets: cfg.Sockets}
}

// signedQuery asks for a pin. It names only a file:// origin: the asker has tried any other itself.
func signedQuery(pin Pin, key string) url.Values {
	query := url.Values{"sha256": {pin.SHA256}, "size": {strconv.FormatInt(pin.Size, 10)}}
	if pin.IsLocalFile() {
		query.Set("file", pin.URL)
	}
	signer := hmac.New(sha256.New, []byte(key))
	signer.Write([]byte(query.Encode()))
	query.Set("signature", hex.EncodeToString(signer.Sum(nil)))
	return query
}

// IsLocalFile reports whether the origin is a path, which may hold other bytes on each host.
func (p Pin) IsLocalFile() bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(p.URL)), "file:")
}

// errNoPeers means that there is nobody to ask.
var errNoPeers = errors.New("no other process has the boot role")

// copyFromPeers stores the pinned bytes from the first peer that has them.
func (c *Cache) copyFromPeers(pin Pin) error {
	if c.listPeers == nil {
		return errNoPeers
	}
	ctx, cancel := context.WithTimeout(c.lifetime, downloadTimeout)
	defer cancel()
	peers, err := c.listPeers(ctx)
	if err != nil {
		return retryable{fmt.Errorf("list the other boot services: %w", err)}
	}
	if len(peers) == 0 {
		return errNoPeers
	}
	var failures []string
	for _, peer := range peers {
		err := c.copyFromPeer(ctx, peer, pin)
		if err == nil || errors.Is(err, ErrNoRoom) {
			return err
		}
		failures = append(failures, fmt.Sprintf("%s: %v", peer.URL, err))
	}
	return fmt.Errorf("no other boot service gave it (%s)", strings.Join(failures, "; "))
}

func (c *Cache) copyFromPeer(ctx context.Context, peer Peer, pin Pin) error {
	target, err := url.Parse(peer.URL + peerPath + "?" + signedQuery(pin, peer.Key).Encode())
	if err != nil {
		return errors.New("its address is not a URL")
	}
	answer, err := c.peers.getInTurn(ctx, target, request{})
	if err != nil {
		return err
	}
	defer answer.body.Close()
	stored, err := c.disk.store(answer.body, pin.Size, 0)
	if err != nil {
		return err
	}
	if stored.SHA256 != pin.SHA256 {
		return errors.New("it sent other bytes")
	}
	c.log.Info().Str("peer", peer.URL).Int64("bytes", pin.Size).Str("sha256", pin.SHA256).
		Msg("copied a file from another process's cache")
	return nil
}

// ServePeers answers the requests that other processes have signed with key, and passes all other paths to next.
func (c *Cache) ServePeers(key string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != peerPath {
			next.ServeHTTP(w, r)
			return
		}
		query := r.URL.Query()
		pin := Pin{URL: query.Get("file"), SHA256: query.Get("sha256")}
		pin.Size, _ = strconv.ParseInt(query.Get("size"), 10, 64) // What is no number was not signed.
		if !hmac.Equal([]byte(r.URL.RawQuery), []byte(signedQuery(pin, key).Encode())) {
			http.Error(w, "only for unironic's own processes", http.StatusForbidden)
			return
		}
		file, err := c.openWithoutPeers(r.Context(), pin)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrChanged) {
			http.NotFound(w, r)
			return
		} else if err != nil {
			c.log.Warn().Err(err).Msg("could not give a file to another process")
			http.Error(w, "not available for now", http.StatusServiceUnavailable)
			return
		}
		defer file.Close()
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(stall.Limit(w, c.origins.stall), r, "", time.Time{}, file)
	})
}
