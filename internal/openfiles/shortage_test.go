package openfiles

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShortageIsToldFromAPeersFault(t *testing.T) {
	dial := func(errno syscall.Errno) error {
		peer := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}
		return fmt.Errorf("read: %w", &net.OpError{Op: "dial", Addr: peer, Err: os.NewSyscallError("connect", errno)})
	}
	for _, err := range []error{
		dial(syscall.EMFILE), dial(syscall.ENFILE), dial(syscall.ENOBUFS), dial(syscall.ENOMEM),
		dial(syscall.EADDRNOTAVAIL), dial(syscall.EAGAIN),
		&net.DNSError{Err: "dial udp 127.0.0.1:53: socket: too many open files"},
	} {
		assert.True(t, IsShortage(err), err)
	}
	for _, err := range []error{
		nil, dial(syscall.ECONNREFUSED), dial(syscall.EHOSTUNREACH), &net.DNSError{Err: "no such host"},
		errors.New("HTTP 500 too many open files"),
	} {
		assert.False(t, IsShortage(err), err)
	}
}
