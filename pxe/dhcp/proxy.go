// Package dhcp is a proxy DHCP server: beside a site's own server, it tells boot firmware what to fetch.
//
// Proxy DHCP is the part of PXE in which a second server adds the boot file to the address that the first one gave.
// This one never hands out an address. It answers only the firmware of machines that have a network boot prepared, or,
// with discovery on, also that of unknown machines.
package dhcp

import (
	"context"
	"errors"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/rs/zerolog"

	"unironic/pxe"
)

// lookupTimeout is about as long as firmware waits before it asks again.
const lookupTimeout = 4 * time.Second

// proxy decides on packets. It knows no sockets.
type proxy struct {
	site      site
	records   pxe.Records
	progress  *pxe.Progress
	discovery bool
	log       zerolog.Logger
}

// respond returns the reply to a request that came in on port, or nil to stay silent.
func (p proxy) respond(ctx context.Context, request *dhcpv4.DHCPv4, port int) *dhcpv4.DHCPv4 {
	c, ok := identify(request, port)
	if !ok {
		return nil
	}
	log := p.log.With().Stringer("mac", request.ClientHWAddr).Logger()
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	record, err := p.records.ByMAC(ctx, request.ClientHWAddr)
	switch {
	case errors.Is(err, pxe.ErrNoBoot) && p.discovery:
		record = pxe.Record{}
	case errors.Is(err, pxe.ErrNoBoot):
		log.Debug().Msg("left a network boot alone: no boot is prepared for this address")
		return nil
	case err != nil:
		log.Warn().Err(err).Msg("could not look up a machine that asks for a network boot")
		return nil
	case !record.Method.Network() && record.Method != pxe.MethodDisk:
		return nil
	case p.progress.WrongArch(ctx, record, c.Firmware):
		return nil
	}

	file := p.site.bootFile(c, request.ClientHWAddr, record)
	if file == "" {
		log.Warn().Str("node", record.Node).
			Msg("this machine's firmware needs TFTP, which is off: start with --tftp-listen")
		return nil
	}
	reply, err := p.site.answer(request, c, file)
	if err != nil {
		log.Warn().Err(err).Msg("could not build a DHCP reply")
		return nil
	}
	log.Debug().Str("node", record.Node).Str("file", file).Int("port", port).Msg("offered a boot file")
	if record.Method.Network() {
		p.progress.Reached(ctx, record, pxe.MilestoneDHCP)
	}
	return reply
}
