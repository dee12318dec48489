package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"slices"

	"github.com/google/uuid"

	"unironic/db/model"
	"unironic/pxe/cache"
)

// describeProcess needs the endpoints open.
func (s *Service) describeProcess() (process model.Process, err error) {
	process.ID = uuid.NewString()
	for _, role := range slices.Compact(slices.Sorted(slices.Values(s.roles))) {
		process.Roles = append(process.Roles, model.Role(role))
	}
	if s.has(roleAPI) {
		process.URLs = append(process.URLs, s.api.url, cmp.Or(s.settings.MediaAPIURL, s.api.url))
	}
	if !s.has(roleBoot) {
		return process, nil
	}
	process.URLs = append(process.URLs, s.boot.url, s.media.url)
	given, err := cleanURL("--boot-peer-url", s.bootPeerURL)
	process.Peer = model.Peer{URL: cmp.Or(given, s.ownBootURL()), Key: rand.Text()}
	return process, err
}

// ownBootURL leads to this process, where --boot-url may lead to a load balancer.
func (s *Service) ownBootURL() string {
	host, port, _ := net.SplitHostPort(s.boot.listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = firstAddress()
	}
	if s.bootTLSCert != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (s *Service) peers(ctx context.Context) ([]cache.Peer, error) {
	stored, err := s.Database.Peers(ctx, s.process.ID)
	peers := make([]cache.Peer, len(stored))
	for i, peer := range stored {
		peers[i] = cache.Peer(peer)
	}
	return peers, err
}
