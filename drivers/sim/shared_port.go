package sim

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
)

// sharedPort serves all of a rack's BMCs from one socket, and tells them apart by the loopback address that was called.
type sharedPort struct {
	port int
	// machines maps a netip.Addr to its *Machine.
	machines sync.Map
}

func startSharedPort(r *Rack) (*sharedPort, error) {
	// Only the wildcard takes connections to many addresses. A call to any but a machine's is cut off.
	listener, err := new(net.ListenConfig).Listen(r.ctx, "tcp4", ":"+strconv.Itoa(r.config.FirstPort))
	if err != nil {
		return nil, err
	}
	s := &sharedPort{port: portOf(listener)}
	r.serve(r.ctx, listener, r.bmcCertificate(), func(w http.ResponseWriter, request *http.Request) {
		called := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		m, found := s.machines.Load(called.AddrPort().Addr().Unmap())
		if !found {
			panic(http.ErrAbortHandler)
		}
		m.(*Machine).serveRedfish(w, request)
	})
	return s, nil
}

var errSharedPort = errors.New("a BMC on a shared port has no IPMI, and cannot refuse connections")

// add makes the machine of that number, from 1, at an address from 127.16.0.1 on.
func (s *sharedPort) add(rack *Rack, config MachineConfig, number int) (*Machine, error) {
	if config.IPMI {
		return nil, errSharedPort
	}
	address := netip.AddrFrom4([4]byte{127, byte(16 + number>>16), byte(number >> 8), byte(number)})
	config.ReportedBMCAddress = cmp.Or(config.ReportedBMCAddress, address.String())
	m, err := newMachine(rack, config, bmcPlace{host: address.String(), port: s.port, ordinal: number}, 0)
	if err == nil {
		s.machines.Store(address, m)
	}
	return m, err
}
