package ironicimage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const probeTimeout = 5 * time.Second

// Probe asks the pod's API for a path, and fails unless the answer is 200.
func (c *Container) Probe(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	scheme, host := "http", "localhost"
	if c.wantsTLS() {
		scheme = "https"
	}
	if !c.listensEverywhere() {
		own, err := c.awaitAddress(ctx)
		if err != nil {
			return err
		}
		host = own.ip.String()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		scheme+"://"+net.JoinHostPort(host, c.apiPort())+path, nil)
	if err = errors.Join(err, c.refusal()); err != nil {
		return err
	}
	// The certificate need not name this address, and nothing secret is sent.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return nil
}

// Idle stays up until ctx ends, for a container that the pod expects and that has nothing to do.
func (c *Container) Idle(ctx context.Context, why string) error {
	c.log.Warn().Msg("this container does nothing: " + why)
	<-ctx.Done()
	return nil
}
