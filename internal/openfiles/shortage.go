package openfiles

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
)

// ErrShortage matches failures that are this process's or its host's, and say nothing of the peer.
var ErrShortage = errors.New("unironic's own host is short of open files, memory or local ports")

var shortages = []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM}

// IsShortage reports whether err is ErrShortage, or a system call's failure that means the same.
func IsShortage(err error) bool {
	if err == nil {
		return false
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	for _, errno := range shortages {
		// The resolver keeps only the words of its cause.
		if errors.Is(err, errno) || (isLookup && strings.Contains(lookup.Err, errno.Error())) {
			return true
		}
	}
	// A resolver that cannot open its files says that there is no such host.
	return errors.Is(err, ErrShortage) || (isLookup && Exhausted()) || lacksLocalPort(err)
}

func lacksLocalPort(err error) bool {
	dial, ok := errors.AsType[*net.OpError](err)
	if !ok || dial.Op != "dial" {
		return false
	}
	peer, isTCP := dial.Addr.(*net.TCPAddr)
	if !isTCP || !errors.Is(err, syscall.EADDRNOTAVAIL) {
		return errors.Is(err, syscall.EAGAIN) // It is how UDP says so.
	}
	// The same error comes for an IPv6 peer where the host has no IPv6. UDP, which sends nothing here, then fails too.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer.AddrPort()))
	if err == nil {
		_ = probe.Close()
	}
	return !errors.Is(err, syscall.EADDRNOTAVAIL) && !errors.Is(err, syscall.EAFNOSUPPORT)
}

// Exhausted reports whether the process can open no file at this moment.
func Exhausted() bool {
	file, err := os.Open(os.DevNull)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// AsShortage makes an error match ErrShortage, without changing its words.
func AsShortage(err error) error { return shortage{err} }

type shortage struct{ error }

func (s shortage) Unwrap() []error { return []error{s.error, ErrShortage} }
