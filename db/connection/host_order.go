package connection

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// hostOrder has a connection try the server that took the last one first. Otherwise each would wait out a host that
// hangs, earlier in the URL.
type hostOrder struct {
	last atomic.Pointer[acceptedHost]
}

type acceptedHost struct {
	// named is the host and port as the URL has them, or the path of a Unix socket.
	named, ip string
}

// apply is for a config that makes one connection.
func (o *hostOrder) apply(config *pgconn.Config) {
	var last acceptedHost
	if known := o.last.Load(); known != nil {
		last = *known
	}
	hosts := putFirst(hostsOf(config), func(host *pgconn.FallbackConfig) bool {
		_, named := pgconn.NetworkAddress(host.Host, host.Port)
		return named == last.named
	})
	config.Host, config.Port, config.TLSConfig = hosts[0].Host, hosts[0].Port, hosts[0].TLSConfig
	config.Fallbacks = hosts[1:]

	namedBy, lookUp := map[string]string{}, config.LookupFunc
	config.LookupFunc = func(ctx context.Context, name string) ([]string, error) {
		ctx, cancel := context.WithTimeout(ctx, max(config.ConnectTimeout, connectTimeout))
		defer cancel()
		ips, err := lookUp(ctx, name)
		for _, host := range hosts {
			if port := strconv.Itoa(int(host.Port)); host.Host == name {
				for _, ip := range ips {
					namedBy[net.JoinHostPort(ip, port)] = net.JoinHostPort(name, port)
				}
			}
		}
		return putFirst(ips, func(ip string) bool { return ip == last.ip }), err
	}
	config.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		accepted := acceptedHost{named: socketOf(conn).address}
		if named, resolved := namedBy[accepted.named]; resolved {
			accepted.ip, _, _ = net.SplitHostPort(accepted.named)
			accepted.named = named
		}
		o.last.Store(&accepted)
		return nil
	}
}

// hostsOf has a host twice if it is tried both with TLS and without.
func hostsOf(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

func putFirst[T any](items []T, wanted func(T) bool) []T {
	unwanted := func(item T) bool { return !wanted(item) }
	return append(slices.DeleteFunc(slices.Clone(items), unwanted), slices.DeleteFunc(slices.Clone(items), wanted)...)
}
