package socat

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Flag is the flag of serve that takes an Address.
const Flag = "--socat-listen"

// Address is where a conductor opens ports. The zero value opens none. It is a flag's value.
type Address struct {
	// Host is both what is listened on and what clients are told.
	Host  string
	ports []int
	text  string
}

var (
	addressPattern = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^:\[\]/\s]+))\s*:(.+)$`)
	rangePattern   = regexp.MustCompile(`^\s*(\d{1,5})\s*(?:[-:]\s*(\d{1,5})\s*)?$`)
)

// Set reads HOST:FIRST-LAST. More ranges may follow after commas, and each may be spelled FIRST:LAST, as in Ironic.
func (a *Address) Set(text string) error {
	text = strings.TrimSpace(text)
	if text == "" {
		*a = Address{}
		return nil
	}
	errForm := errors.New("give an address and a range of ports, such as 192.0.2.1:10000-10999 or [2001:db8::1]:10000-10999")
	parts := addressPattern.FindStringSubmatch(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "tcp://"), "/"))
	if parts == nil {
		return errForm
	}
	parsed := Address{Host: parts[1] + parts[2], text: text}
	if _, err := strconv.Atoi(parsed.Host); err == nil {
		return errForm
	}
	if net.ParseIP(parsed.Host).IsUnspecified() {
		return fmt.Errorf("clients are told this address, and cannot connect to %s: name one of this host's", parsed.Host)
	}
	for span := range strings.SplitSeq(parts[3], ",") {
		ends := rangePattern.FindStringSubmatch(span)
		if ends == nil {
			return errForm
		}
		first, _ := strconv.Atoi(ends[1])
		last, err := strconv.Atoi(ends[2])
		if err != nil {
			last = first
		}
		if first < 1 || last < first || last > 65535 {
			return fmt.Errorf("%q is not a rising range of ports from 1 to 65535", strings.TrimSpace(span))
		}
		for port := first; port <= last; port++ {
			parsed.ports = append(parsed.ports, port)
		}
	}
	*a = parsed
	return nil
}

func (a *Address) String() string { return a.text }

func (*Address) Type() string { return "string" }

// Check fails if this host cannot listen at the address.
func (a *Address) Check(ctx context.Context) error {
	if a.Host == "" {
		return nil
	}
	listener, err := a.listen(ctx, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", Flag, err)
	}
	return listener.Close()
}

func (a *Address) listen(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(a.Host, strconv.Itoa(port)))
}

// allocate listens on a port of the range that is not taken, and prefers the former one. The search starts at random, so
// that an old URL seldom leads to another machine.
func (a *Address) allocate(ctx context.Context, former int, taken []int) (net.Listener, error) {
	first := slices.Index(a.ports, former)
	if first < 0 {
		first = rand.IntN(len(a.ports))
	}
	slices.Sort(taken)
	for _, port := range slices.Concat(a.ports[first:], a.ports[:first]) {
		if _, isTaken := slices.BinarySearch(taken, port); isTaken {
			continue
		}
		if listener, err := a.listen(ctx, port); !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
	return nil, fmt.Errorf("no port is free in %s %s", Flag, a.text)
}
