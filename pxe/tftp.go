package pxe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pin/tftp/v3"
	"github.com/rs/zerolog"
)

const (
	maxTransfers = 1024
	// transferTimeout fits a large ramdisk at the pace of a slow boot ROM.
	transferTimeout = 30 * time.Minute
	// A client that has gone silent is dropped after ackTimeout times one more than ackRetries.
	ackTimeout = time.Second
	ackRetries = 7

	// TFTP cannot say "try again", and a loader that gets an error boots the disk. So a request is retried for this
	// long, which outlasts a restart of the database.
	tftpRetryBudget = 15 * time.Second
	retryPause      = 500 * time.Millisecond
)

var errBusy = errors.New("too many transfers at once")

// TFTP is a read-only server for the network-boot names. Nothing behind a Record's Secret is reachable through it.
type TFTP struct {
	netboot  netboot
	progress *Progress
	slots    chan struct{}
	log      zerolog.Logger
}

// NewTFTP returns a server that does nothing until Serve.
func NewTFTP(cfg HandlerConfig) *TFTP {
	return &TFTP{
		netboot: newNetboot(cfg), progress: NewProgress(cfg.Records, cfg.Log),
		slots: make(chan struct{}, min(cmp.Or(cfg.MaxTransfers, maxTransfers), maxTransfers)), log: cfg.Log,
	}
}

// Serve answers on conn, a UDP socket, until ctx ends. It then closes conn, cuts running transfers
// short and waits for them.
func (t *TFTP) Serve(ctx context.Context, conn net.PacketConn) error {
	defer conn.Close()
	server := tftp.NewServer(func(name string, client io.ReaderFrom) error { return t.send(ctx, name, client) }, nil)
	server.SetTimeout(ackTimeout)
	server.SetRetries(ackRetries)
	server.SetBackoff(func(int) time.Duration { return 0 })

	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(conn) }()
	var err error
	select {
	case err = <-stopped:
	case <-ctx.Done():
		server.Shutdown()
		err = <-stopped
	}
	server.Shutdown() // Waits for a transfer that began during the first call.
	if err != nil {
		return fmt.Errorf("serve TFTP on %s: %w", conn.LocalAddr(), err)
	}
	return nil
}

// send runs one transfer. The text of its error goes to the client.
func (t *TFTP) send(ctx context.Context, name string, client io.ReaderFrom) error {
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	default:
		return errBusy
	}
	transfer, ok := client.(tftp.OutgoingTransfer)
	if !ok {
		return errUnservable
	}
	peer := transfer.RemoteAddr()
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()

	d, err := t.open(ctx, name, peer.AddrPort().Addr())
	if t.progress.refused(ctx, err); isNotFound(err) {
		return errNotFound
	} else if err != nil {
		t.log.Error().Err(err).Stringer("client", &peer).Msg("could not serve a boot file over TFTP")
		return errUnservable
	}
	defer d.close()
	transfer.SetSize(d.size)
	if _, err := client.ReadFrom(cancellableReader{content: d.start(ctx, t.progress), done: ctx.Err}); err != nil {
		// UEFI firmware asks for a file's size and then aborts, so this is no cause for alarm.
		t.log.Debug().Err(err).Str("file", name).Stringer("client", &peer).Msg("a TFTP transfer ended early")
		return errUnservable
	}
	return nil
}

func (t *TFTP) open(ctx context.Context, name string, client netip.Addr) (*download, error) {
	ctx, cancel := context.WithTimeout(ctx, tftpRetryBudget)
	defer cancel()
	for {
		d, err := t.netboot.open(ctx, name, client)
		if err == nil || !isRetryable(err) {
			return d, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(retryPause):
		}
	}
}

// cancellableReader ends a transfer with its context, and keeps the paths in read errors from the client.
type cancellableReader struct {
	content io.Reader
	done    func() error
}

func (r cancellableReader) Read(p []byte) (int, error) {
	if err := r.done(); err != nil {
		return 0, err
	}
	n, err := r.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.New("the file could not be read")
	}
	return n, err
}
