package dhcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"unironic/pxe"
)

const (
	// workersPerPort bounds the lookups under way. Further packets wait in the socket, or are sent again.
	workersPerPort = 8
	maxPacket      = 4096
)

// Config configures a Server.
type Config struct {
	// Interface is the one network interface to answer on.
	Interface string
	Records   pxe.Records
	// BaseURL is the boot server's HTTP address as machines reach it.
	BaseURL string
	// TFTPListen is the TFTP server's HOST:PORT. With none, only iPXE and UEFI HTTP boot get offers.
	TFTPListen string
	// LoaderDir is searched for loaders before the installed packages are.
	LoaderDir string
	// Discovery also offers iPXE to machines that have no boot prepared.
	Discovery bool
	Log       zerolog.Logger
}

// Server listens on UDP ports 67 and 4011 of one interface.
type Server struct {
	proxy proxy
	conns map[int]net.PacketConn
}

// Listen opens the sockets, which Serve closes.
func Listen(ctx context.Context, cfg Config) (*Server, error) {
	address, err := addressOf(cfg.Interface)
	if err != nil {
		return nil, fmt.Errorf("proxy DHCP: %w", err)
	}
	where, err := newSite(address, cfg)
	if err != nil {
		return nil, fmt.Errorf("proxy DHCP: %w", err)
	}
	where.loaderDir = cfg.LoaderDir
	s := &Server{
		proxy: proxy{
			site: where, records: cfg.Records, progress: pxe.NewProgress(cfg.Records, cfg.Log),
			discovery: cfg.Discovery, log: cfg.Log,
		},
		conns: map[int]net.PacketConn{},
	}
	for _, port := range []int{dhcpv4.ServerPort, bootServerPort} {
		conn, err := listen(ctx, cfg.Interface, net.IPv4zero, port)
		if errors.Is(err, syscall.EADDRINUSE) && port == dhcpv4.ServerPort {
			// The site's DHCP server runs on this host. Listen only for broadcasts, so that it still gets the renewals.
			cfg.Log.Info().Msg("another DHCP server has port 67, so proxy DHCP hears only broadcasts, and no relays")
			conn, err = listen(ctx, cfg.Interface, net.IPv4bcast, port)
		}
		if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM) {
			err = fmt.Errorf("%w: run as root, or with CAP_NET_BIND_SERVICE and CAP_NET_RAW", err)
		}
		if err != nil {
			s.close()
			return nil, fmt.Errorf("proxy DHCP on %s: %w", cfg.Interface, err)
		}
		s.conns[port] = conn
	}
	return s, nil
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for port, conn := range s.conns {
		for range workersPerPort {
			group.Go(func() error { return s.answerOn(ctx, conn, port) })
		}
	}
	<-ctx.Done()
	s.close()
	return group.Wait()
}

func (s *Server) close() {
	for _, conn := range s.conns {
		_ = conn.Close()
	}
}

func (s *Server) answerOn(ctx context.Context, conn net.PacketConn, port int) error {
	packet := make([]byte, maxPacket)
	for {
		n, sender, err := conn.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("proxy DHCP: %w", err)
		}
		request, err := dhcpv4.FromBytes(packet[:n])
		if err != nil {
			continue
		}
		if reply := s.proxy.respond(ctx, request, port); reply != nil {
			_, err := conn.WriteTo(reply.ToBytes(), destination(request, port, sender))
			if err != nil && ctx.Err() == nil {
				s.proxy.log.Warn().Err(err).Stringer("mac", request.ClientHWAddr).Msg("could not send a DHCP reply")
			}
		}
	}
}

// listen binds a port on one interface. It sets SO_REUSEADDR only after binding, so that binding fails if another
// server has the port, but one that starts later can still get it.
func listen(ctx context.Context, device string, address net.IP, port int) (net.PacketConn, error) {
	share := func(fd int) error { return syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) }
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return configure(socket, func(fd int) error {
			if address.Equal(net.IPv4bcast) {
				return errors.Join(share(fd), dhcpv4.BindToInterface(fd, device))
			}
			return dhcpv4.BindToInterface(fd, device)
		})
	}}
	conn, err := config.ListenPacket(ctx, "udp4", net.JoinHostPort(address.String(), strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	socket, err := conn.(*net.UDPConn).SyscallConn()
	if err == nil {
		err = configure(socket, share)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func configure(socket syscall.RawConn, set func(fd int) error) error {
	var setErr error
	err := socket.Control(func(fd uintptr) { setErr = set(int(fd)) })
	return errors.Join(err, setErr)
}

func addressOf(name string) (net.IP, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, device := range devices {
		if names = append(names, device.Name); device.Name != name {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
				return network.IP.To4(), nil
			}
		}
		return nil, fmt.Errorf("the interface %s has no IPv4 address", name)
	}
	return nil, fmt.Errorf("there is no interface %q; this host has %s", name, strings.Join(names, ", "))
}

// newSite refuses addresses that no machine could use, since firmware would only fail in silence.
func newSite(address net.IP, cfg Config) (site, error) {
	s := site{address: address, baseURL: strings.TrimRight(cfg.BaseURL, "/")}
	unreachable := func(ip net.IP) bool { return ip.IsLoopback() && !address.IsLoopback() }
	base, err := url.Parse(s.baseURL)
	if err != nil || base.Hostname() == "" {
		return site{}, fmt.Errorf("the boot URL %q names no host: set --boot-url", cfg.BaseURL)
	}
	if ip := net.ParseIP(base.Hostname()); unreachable(ip) || ip.IsUnspecified() {
		return site{}, fmt.Errorf("machines on %s cannot reach %s: set --boot-listen, or --boot-url, "+
			"to an address such as %s",
			cfg.Interface, s.baseURL, address)
	}
	if cfg.TFTPListen == "" {
		return s, nil
	}
	listener, err := net.ResolveUDPAddr("udp", cfg.TFTPListen)
	if err != nil {
		return site{}, fmt.Errorf("--tftp-listen: %w", err)
	}
	if s.tftp = listener.IP.To4(); listener.IP == nil || listener.IP.IsUnspecified() {
		s.tftp = address
	}
	if s.tftp == nil || unreachable(s.tftp) || listener.Port != 69 {
		return site{}, fmt.Errorf("boot firmware on %s cannot reach TFTP at %s: use --tftp-listen %s:69",
			cfg.Interface, cfg.TFTPListen, address)
	}
	return s, nil
}
