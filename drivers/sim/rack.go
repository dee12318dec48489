package sim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Rack is a set of simulated machines and an origin that serves images for them.
type Rack struct {
	config      Config
	certificate selfSigned
	origin      *origin
	shared      *sharedPort // nil unless asked for
	dhcp        atomic.Pointer[DHCP]

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	closing sync.RWMutex // orders new goroutines before Close's wait
	running sync.WaitGroup

	mu       sync.Mutex
	machines []*Machine
}

// Start makes a rack whose machines are all switched off. The caller must Close it.
func Start(config Config) (*Rack, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("start the simulated rack: %w", err)
	}
	r := &Rack{config: config}
	r.SetDHCP(DHCP{})
	r.ctx, r.cancel = context.WithCancel(context.Background())
	if err := r.populate(); err != nil {
		r.Close()
		return nil, fmt.Errorf("start the simulated rack: %w", err)
	}
	return r, nil
}

func (r *Rack) populate() (err error) {
	if r.certificate, err = newSelfSigned(r.config.AdvertisedHost); err != nil {
		return err
	}
	if r.origin, err = startOrigin(r); err != nil {
		return err
	}
	if r.config.SharedPort {
		if r.shared, err = startSharedPort(r); err != nil {
			return err
		}
	}
	for range r.config.Machines {
		config := MachineConfig{
			Quirks: r.config.Quirks, Agent: r.config.Agent, IPMI: r.config.IPMI, NICs: r.config.NICs,
			SSHConsole: r.config.SSHConsole,
		}
		if _, err := r.Add(config); err != nil {
			return err
		}
	}
	return nil
}

// Add puts one more machine in the rack.
func (r *Rack) Add(config MachineConfig) (*Machine, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, errors.New("the rack is closed")
	}
	config = config.withDefaults(len(r.machines) + 1)
	m, err := r.startNext(config)
	if err != nil {
		return nil, fmt.Errorf("add machine %s: %w", config.Name, err)
	}
	r.machines = append(r.machines, m)
	return m, nil
}

func (r *Rack) startNext(config MachineConfig) (*Machine, error) {
	switch {
	case r.shared != nil:
		return r.shared.add(r, config, len(r.machines)+1)
	case r.config.FirstPort == 0:
		return startMachine(r, config, 0)
	default:
		return startMachine(r, config, r.config.FirstPort+len(r.machines))
	}
}

// Machines lists the machines in the order they were added.
func (r *Rack) Machines() []*Machine {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.machines)
}

// Certificate returns, as PEM, the self-signed certificate of the rack's BMCs.
func (r *Rack) Certificate() string { return r.certificate.pem }

// bmcCertificate is nil if the BMCs speak plain HTTP.
func (r *Rack) bmcCertificate() *selfSigned {
	if !r.config.TLS {
		return nil
	}
	return &r.certificate
}

// Close stops everything and waits for it, interceptors included. It is safe to call twice.
func (r *Rack) Close() {
	r.closing.Lock()
	r.cancel()
	r.closing.Unlock()
	r.running.Wait()
}

// spawn runs work in a goroutine that Close waits for. It reports false once the rack is closed.
func (r *Rack) spawn(work func()) bool {
	r.closing.RLock()
	defer r.closing.RUnlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.running.Go(work)
	return true
}

func (r *Rack) listen(port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(r.ctx, "tcp", net.JoinHostPort(r.config.Host, strconv.Itoa(port)))
}

func portOf(listener net.Listener) int {
	return listener.Addr().(*net.TCPAddr).Port
}

func (r *Rack) url(secure bool, port int) string { return urlOf(secure, r.config.AdvertisedHost, port) }

func urlOf(secure bool, host string, port int) string {
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(port))
}

// serve answers HTTP, or HTTPS if given a certificate, until ctx ends or stop is called.
// The port is free when stop returns.
func (r *Rack) serve(
	ctx context.Context, listener net.Listener, certificate *selfSigned, handler http.HandlerFunc,
) (stop func()) {
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{
			Certificates: []tls.Certificate{certificate.pair}, MinVersion: tls.VersionTLS12,
		})
	}
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // a client that distrusts the certificate is expected
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	stop = func() {
		_ = server.Close()
		_ = listener.Close() // the server may not have taken it over yet
	}
	started := r.spawn(func() {
		defer context.AfterFunc(ctx, stop)()
		_ = server.Serve(listener) // ends only when stopped
		connections.Wait()
	})
	if !started {
		stop()
	}
	return stop
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
