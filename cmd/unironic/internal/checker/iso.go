package checker

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unironic/drivers/driverinfo"
	"unironic/pxe/iso"
)

// isoServer serves one image that cannot boot, and notes what is asked of it.
type isoServer struct {
	url         string
	server      *http.Server
	serving     sync.WaitGroup
	asked, read atomic.Bool
}

func parseISOAddress(address string) (host string, port int, err error) {
	address = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "/")
	if address == "" {
		return "", 0, nil
	}
	if host, port, err = driverinfo.SplitHost(address); err != nil {
		return "", 0, fmt.Errorf("--iso-address: %w", err)
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		return "", 0, fmt.Errorf("--iso-address: a BMC cannot connect to %s; give an address of this host", host)
	}
	return host, port, nil
}

// serveISO listens on the address that faces the BMC. With an address given, it listens on all, since that one may be a
// router's.
func serveISO(ctx context.Context, bmcHost, address string) (*isoServer, error) {
	host, port, err := parseISOAddress(address)
	if err != nil {
		return nil, err
	}
	var listenOn string
	if host == "" {
		// A UDP socket finds its route without sending anything.
		route, err := new(net.Dialer).DialContext(ctx, "udp", driverinfo.JoinHost(bmcHost, 1))
		if err != nil {
			return nil, err
		}
		local := route.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
		host, listenOn = local.WithZone("").String(), local.String()
		_ = route.Close()
	}
	const note = "unironic check --exercise inserted this image. It cannot boot, and may be ejected.\n"
	image, err := iso.New(iso.Volume{Label: "UNIRONIC_CHECK", Files: []iso.File{
		iso.Bytes("README.txt", []byte(note)),
		iso.Bytes("padding", make([]byte, 1<<20)), // Readers of a CD read well ahead.
	}})
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(listenOn, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	// Nobody else knows the name, so a request for it is the BMC's.
	path := "/unironic-check-" + strings.ToLower(rand.Text()) + ".iso"
	s := &isoServer{url: "http://" + driverinfo.JoinHost(host, listener.Addr().(*net.TCPAddr).Port) + path}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		if s.asked.Store(true); r.Method == http.MethodGet {
			s.read.Store(true)
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(image, 0, image.Size()))
	})
	s.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	s.serving.Go(func() { _ = s.server.Serve(listener) }) // It ends only at close.
	return s, nil
}

func (s *isoServer) URL() string { return s.url }

func (s *isoServer) Requests() (asked, read bool) { return s.asked.Load(), s.read.Load() }

func (s *isoServer) close() {
	_ = s.server.Close()
	s.serving.Wait()
}
