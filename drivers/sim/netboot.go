package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/pin/tftp/v3"
)

// DHCP is what the site's DHCP server tells machines that boot from the network. No DHCP
// packet is sent. In a loader's name, "{mac}" stands for the machine's MAC with dashes.
//
// Loaders are downloaded but not run: one whose name holds "ipxe", "undionly" or "snp"
// acts as iPXE, any other as pxelinux on BIOS and as GRUB on UEFI.
type DHCP struct {
	IPXEScript string // the boot file for iPXE; with no loader for its mode, a NIC has iPXE in its ROM
	TFTP       string // the TFTP server, as host:port
	BIOSLoader string // a file on the TFTP server
	UEFILoader string // a file on the TFTP server
	HTTPLoader string // the URL for UEFI HTTP boot, unless the BMC was given an HttpBootUri
}

// SetDHCP changes what machines are told from their next boot on.
func (r *Rack) SetDHCP(dhcp DHCP) { r.dhcp.Store(&dhcp) }

const (
	tftpTimeout     = 500 * time.Millisecond
	tftpTries       = 4
	tftpBlockSize   = 1468
	maxScriptDepth  = 8
	maxScriptLength = 1 << 20
)

var (
	errNoOffer    = errors.New("no DHCP offer")
	errNextDevice = errors.New("told to go on to the next boot device")
)

func (f firmware) dashedMAC() string { return strings.ReplaceAll(f.machine.MAC(), ":", "-") }

func (f firmware) loadPXE(ctx context.Context) (payload, error) {
	loader := f.dhcp.UEFILoader
	if f.override.mode == Legacy {
		loader = f.dhcp.BIOSLoader
	}
	if loader == "" {
		return f.runIPXE(ctx)
	}
	name := strings.ReplaceAll(loader, "{mac}", f.dashedMAC())
	return f.runLoader(ctx, &url.URL{Scheme: "tftp", Host: f.dhcp.TFTP, Path: "/" + name})
}

func (f firmware) loadHTTP(ctx context.Context) (payload, error) {
	address := f.override.httpURI
	if address == "" {
		address = strings.ReplaceAll(f.dhcp.HTTPLoader, "{mac}", f.dashedMAC())
	}
	location, err := url.Parse(address)
	switch {
	case f.override.mode != UEFI:
		return payload{}, errors.New("HTTP boot needs UEFI")
	case address == "":
		return payload{}, errNoOffer
	case err != nil:
		return payload{}, errors.New("the boot URI is malformed")
	case strings.HasSuffix(location.Path, ".iso"): // firmware goes by the suffix
		return f.loadISO(ctx, address)
	}
	return f.runLoader(ctx, location)
}

func (f firmware) runLoader(ctx context.Context, loader *url.URL) (payload, error) {
	if _, err := f.fetchSum(ctx, loader); err != nil {
		return payload{}, fmt.Errorf("fetch the loader: %w", err)
	}
	name := strings.ToLower(path.Base(loader.Path))
	switch {
	case strings.Contains(name, "ipxe"), strings.Contains(name, "undionly"), strings.Contains(name, "snp"):
		return f.runIPXE(ctx)
	case f.override.mode == Legacy:
		return f.runPXELinux(ctx, loader)
	default:
		return f.runGRUB(ctx, loader)
	}
}

func (f firmware) runPXELinux(ctx context.Context, loader *url.URL) (payload, error) {
	config, err := f.fetchFirst(ctx, loader, "pxelinux.cfg/01-"+f.dashedMAC(), "pxelinux.cfg/default")
	if err != nil {
		return payload{}, err
	}
	label := defaultSyslinuxLabel(config)
	switch {
	case label.local:
		return payload{}, errNextDevice
	case label.kernel == "":
		return payload{}, errNoKernel
	case label.appendBootIF:
		label.line += " BOOTIF=01-" + f.dashedMAC()
	}
	return f.loadNetworkKernel(ctx, loader, label.menuEntry)
}

func (f firmware) runGRUB(ctx context.Context, loader *url.URL) (payload, error) {
	names := []string{"grub.cfg-01-" + f.dashedMAC(), "grub.cfg"}
	for range maxScriptDepth {
		config, err := f.fetchFirst(ctx, loader, names...)
		if err != nil {
			return payload{}, err
		}
		entry, next, err := readGRUB(config, map[string]string{"net_default_mac": f.machine.MAC()})
		if err != nil {
			return payload{}, err
		}
		if next == "" {
			return f.loadNetworkKernel(ctx, loader, entry)
		}
		names = []string{next}
	}
	return payload{}, errors.New("GRUB's configuration files name each other without end")
}

func (f firmware) loadNetworkKernel(ctx context.Context, loader *url.URL, entry menuEntry) (payload, error) {
	return loadKernel(entry, func(name string) (string, error) { return f.fetchSum(ctx, beside(loader, name)) })
}

// beside resolves a file name against the place that a loader came from.
func beside(loader *url.URL, name string) *url.URL {
	return loader.ResolveReference(&url.URL{Path: name})
}

func (f firmware) fetchFirst(ctx context.Context, loader *url.URL, names ...string) (text string, err error) {
	for _, name := range names {
		if text, err = f.fetchText(ctx, beside(loader, name)); err == nil {
			return text, nil
		}
	}
	return "", fmt.Errorf("fetch any of %v: %w", names, err)
}

func (f firmware) fetchText(ctx context.Context, location *url.URL) (text string, err error) {
	err = f.fetch(ctx, location, func(r io.Reader) error {
		content, err := readAtMost(r, maxScriptLength)
		text = string(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
		return err
	})
	return text, err
}

func (f firmware) fetchSum(ctx context.Context, location *url.URL) (sum string, err error) {
	err = f.fetch(ctx, location, func(r io.Reader) error {
		sum, err = sha256Of(r)
		return err
	})
	return sum, err
}

// fetch streams a file from a TFTP or HTTP server.
func (f firmware) fetch(ctx context.Context, location *url.URL, consume func(io.Reader) error) error {
	if location.Scheme != "tftp" {
		return f.web.stream(ctx, location.String(), consume)
	}
	return f.web.retry(ctx, func() error {
		err := receiveTFTP(ctx, location, consume)
		if _, isNetwork := errors.AsType[net.Error](err); isNetwork {
			return transientError{err}
		}
		return err
	})
}

func receiveTFTP(ctx context.Context, location *url.URL, consume func(io.Reader) error) error {
	client, err := tftp.NewClient(location.Host)
	if err != nil {
		return err
	}
	client.SetTimeout(tftpTimeout)
	client.SetRetries(tftpTries)
	client.SetBackoff(func(int) time.Duration { return 0 })
	client.SetBlockSize(tftpBlockSize)
	transfer, err := client.Receive(strings.TrimPrefix(location.Path, "/"), "octet")
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer context.AfterFunc(ctx, func() { reader.CloseWithError(ctx.Err()) })()
	consumed := make(chan error)
	go func() {
		err := consume(reader)
		reader.CloseWithError(err)
		consumed <- err
	}()
	_, err = transfer.WriteTo(writer)
	writer.CloseWithError(err)
	return <-consumed
}
