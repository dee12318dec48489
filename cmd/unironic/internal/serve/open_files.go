package serve

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"syscall"

	"unironic/internal/openfiles"
)

const (
	// ampleFiles gives each of a conductor's plans and polls a socket, so they need no gate.
	ampleFiles = 16384
	// fixedFiles is for the runtime, the listeners, the private database and files that are open for a moment.
	fixedFiles = 28
	// filesPerBootClient is a connection, and on average two cached files: an idle one has none, and an ISO three to five.
	filesPerBootClient = 3
	filesPerTransfer   = 2
	// filesPerConsolePort is the listener and its one client.
	filesPerConsolePort = 2
	// webhookFiles is for its one request, whose name lookup may take two sockets.
	webhookFiles = 2
	minClients   = 4
)

// fileShares divides the limit on open files among a process's parts, so that none can starve another.
type fileShares struct {
	limit int
	// outgoing is the files for calls to BMCs, agents and origins. The others count connections or transfers.
	outgoing, api, side, boot, tftp, consolePorts int
}

// shareFiles weighs the parts that the options switch on.
func (o *Options) shareFiles(limit, databaseConnections int) fileShares {
	weigh := func(on bool, weight int) int {
		if on {
			return weight
		}
		return 0
	}
	hasAPI, hasBoot := o.has(roleAPI), o.has(roleBoot)
	outgoing := max(weigh(o.has(roleConductor), 14), weigh(hasBoot, 2))
	api, boot, tftp := weigh(hasAPI, 8), weigh(hasBoot, 10), weigh(hasBoot && o.tftpListen != "", 6)
	sides := weigh(hasAPI && o.inspectorListen != "", 1) + weigh(o.metricsListen != "", 1)
	ports := weigh(o.has(roleConductor) && o.socatListen.Host != "", 8)
	bootListeners := 1 + weigh(o.mediaListen != "", 1)
	fixed := fixedFiles + databaseConnections + weigh(o.webhook.url != "", webhookFiles)
	share := func(weight, filesEach int) int {
		files := (limit - fixed) * weight / (outgoing + api + boot + tftp + sides + ports)
		return max(files/filesEach, minClients)
	}
	// TFTP cannot make a client wait, so it may borrow from HTTP, which a machine uses only after it.
	return fileShares{
		limit: limit, outgoing: max(share(outgoing, 1), openfiles.MinGateFiles), api: share(api, 1), side: share(1, 1),
		boot: share(boot, filesPerBootClient*bootListeners), tftp: share(tftp+boot, filesPerTransfer),
		consolePorts: weigh(ports > 0, share(ports, filesPerConsolePort)),
	}
}

// fitOpenFiles sizes the service to its limit, which Go has raised to the hard one.
func (s *Service) fitOpenFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the limit on open files: %w", err)
	}
	shares := s.shareFiles(int(min(limit.Cur, math.MaxInt32/64)), s.Database.MaxConnections())
	s.files = shares
	s.api.connections, s.boot.connections, s.media.connections = shares.api, shares.boot, shares.boot
	s.inspector.connections, s.metricsEndpoint.connections = shares.side, shares.side
	s.exporter.connections = minClients
	if shares.limit >= ampleFiles {
		return nil
	}
	s.sockets = openfiles.NewGate(shares.outgoing)
	event := s.log.Warn().Int("open_files", shares.limit)
	if s.cacheIsNeeded() {
		event = event.Int("outgoing_sockets", shares.outgoing)
	}
	if s.has(roleAPI) {
		event = event.Int("api_connections", shares.api)
	}
	if s.has(roleBoot) {
		event = event.Int("boot_connections", shares.boot)
	}
	event.Msgf("the limit of %d open files bounds how many BMCs and clients are served at once; the others queue. "+
		"Raise it to %d or more (ulimit -n, LimitNOFILE)", shares.limit, ampleFiles)
	return nil
}

func (s *Service) cacheIsNeeded() bool { return s.has(roleConductor) || s.has(roleBoot) }

// closeCancelledLookups keeps the resolver from holding a cancelled query's socket until its timeout, long after the
// gate has given that file to another request. It must run before the first lookup.
var closeCancelledLookups = sync.OnceFunc(func() {
	net.DefaultResolver.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
})
