package pxe

import (
	"context"
	"fmt"

	"unironic/internal/redact"
)

// FetchAhead downloads a file before a boot needs it. It returns the architecture of a kernel, or with isImage of a UEFI
// boot image, or "" if the bytes name none. An error that matches cache.ErrUnavailable is worth another try.
func (p *Preparer) FetchAhead(ctx context.Context, url string, isImage bool) (arch string, err error) {
	pin, err := p.cache.Pin(ctx, url)
	switch {
	case err != nil:
		return "", err
	case pin.Size == 0:
		return "", fmt.Errorf("%s is empty", redact.URL(url))
	case isImage:
		programs, err := p.programsIn(ctx, pin)
		return soleArch(programs), err
	default:
		kernel, err := p.identify(ctx, pin)
		return kernel.Arch, err
	}
}

// UEFILoaders returns the paths of the loaders from which an architecture's UEFI boot image would be built.
func (p *Preparer) UEFILoaders(arch string) ([]string, error) {
	chain, err := p.loaders.chainForCD(arch)
	return chain.paths(), err
}

// CheckBIOSLoaders returns an error unless an ISO for a BIOS can be built.
func (p *Preparer) CheckBIOSLoaders() error {
	for _, l := range []loader{isolinuxLoader, ldlinuxLoader} {
		if _, err := p.loaders.find(l, l.names[0]); err != nil {
			return err
		}
	}
	return nil
}
