package pxe

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// The names under which a boot's files are reported as refused. They are stored.
const (
	fileISO      = "ISO"
	fileKernel   = "kernel"
	fileRamdisk  = "ramdisk"
	fileImage    = "disk image"
	fileScript   = "boot script"
	fileLoader   = "boot loader"
	fileFirmware = "firmware image "
)

// IsFirmware reports whether the name of a refused file is that of a firmware image.
func IsFirmware(file string) bool { return strings.HasPrefix(file, fileFirmware) }

// IsBootable reports whether the name of a refused file is that of one that the machine boots.
func IsBootable(file string) bool {
	return file == fileISO || file == fileKernel || file == fileRamdisk
}

// ErrBadRecord means that a boot's record was found, and cannot be used. Asking again will not help.
var ErrBadRecord = errors.New("the boot record cannot be used")

// refusal is our failure to serve one of a boot's files. It names the node, since the log cannot show the path: that
// holds a secret.
type refusal struct {
	record Record
	file   string
	cause  error
	// missing makes the answer "no such file".
	missing bool
}

func (e refusal) Error() string { return "node " + e.record.Node + ": " + e.cause.Error() }

func (e refusal) Unwrap() error { return e.cause }

// refused records the error of a request, if it is a refusal.
func (p *Progress) refused(ctx context.Context, err error) {
	r, ok := errors.AsType[refusal](err)
	if !ok || r.record.Node == "" {
		return
	}
	// A BMC asks again for each range, and a cause may differ each time, as in a port number.
	known, isKnown := r.record.Refused[r.file]
	if isKnown && (known == r.cause.Error() || !p.firstReport(report{r.record.Node, r.file})) {
		return
	}
	p.store(ctx, r.record, func(ctx context.Context) error {
		return p.records.Refused(ctx, r.record, r.file, r.cause.Error())
	})
}

// WrongArch reports whether firmware cannot run the record's kernel, and records that as a refusal. A node without a
// cpu_arch shows what it is only when it asks for a network boot.
func (p *Progress) WrongArch(ctx context.Context, record Record, firmware Firmware) bool {
	if record.KernelArch == "" || record.KernelArch == firmware.Arch {
		return false
	}
	cause := fmt.Errorf("the machine's firmware is for %[1]s, and the kernel is for %[2]s: "+
		"set the node's cpu_arch to %[1]s, and give it a kernel for that", firmware.Arch, record.KernelArch)
	p.log.Warn().Err(cause).Str("node", record.Node).Msg("offered a machine no boot file")
	if record.Node != uuid.Nil.String() { // Discovery's record has no node.
		p.refused(ctx, refusal{record: record, file: fileKernel, cause: cause})
	}
	return true
}

// served takes back the refusal of a file, if there is one.
func (p *Progress) served(ctx context.Context, record Record, file string) {
	if _, refused := record.Refused[file]; refused {
		p.store(ctx, record, func(ctx context.Context) error { return p.records.Served(ctx, record, file) })
	}
	if file == fileScript { // The machine has got a loader from somewhere.
		p.served(ctx, record, fileLoader)
	}
}
