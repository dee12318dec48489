package serve

import (
	"context"
	"net"
	"os"
)

// tellSystemd ends the start of a unit of Type=notify, so that systemctl returns once the API answers.
func (s *Service) tellSystemd(ctx context.Context) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unixgram", socket)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte("READY=1"))
	}
	if err != nil {
		s.log.Warn().Err(err).Msg("could not tell systemd that the service is ready")
	}
}
