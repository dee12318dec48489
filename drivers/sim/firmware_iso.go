package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

const (
	maxMenuSize     = 1 << 20
	agentCAPath     = "etc/ironic-python-agent/ironic.crt"
	networkDataPath = "openstack/latest/network_data.json"
)

// loadISO boots an image piece by piece over HTTP. One that is no ISO 9660 counts
// as a live system, so that any bytes can stand in for one.
func (f firmware) loadISO(ctx context.Context, url string) (payload, error) {
	image := remoteImage{web: f.web, url: url, needsRange: f.machine.has(MediaNeedsRange)}
	if err := f.web.retry(ctx, func() error { return image.probe(ctx) }); err != nil {
		return payload{}, err
	}
	var loaded payload
	iso, err := openISO(image.reader(ctx))
	if err == nil {
		loaded, err = f.loadFromISO(iso)
	}
	if err != nil && !errors.Is(err, errNotISO) {
		return payload{}, err
	}
	if loaded.Running != RunningAgent {
		loaded.Running = RunningLiveISO
		if loaded.LiveISOSHA256, err = f.web.sum(ctx, url); err != nil {
			return payload{}, err
		}
	}
	return loaded, nil
}

func (f firmware) loadFromISO(iso *isoReader) (payload, error) {
	platform, parse, menus := platformEFI, parseGRUB, []string{"boot/grub/grub.cfg", "EFI/BOOT/grub.cfg"}
	if f.override.mode == Legacy {
		platform, parse, menus = platformBIOS, parseSyslinux, []string{"isolinux/isolinux.cfg"}
	}
	if bootable, err := iso.boots(platform); err != nil {
		return payload{}, err
	} else if !bootable {
		return payload{}, fmt.Errorf("the ISO has no El Torito entry for %s", f.override.mode)
	}
	for _, path := range menus {
		menu, err := iso.readFile(path, maxMenuSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return payload{}, err
		}
		entry, err := parse(string(menu))
		if err != nil {
			return payload{}, fmt.Errorf("%s: %w", path, err)
		}
		loaded, err := loadKernel(entry, iso.sum)
		if err == nil {
			loaded.networkData, err = readOptional(iso, networkDataPath)
		}
		if err == nil && kernelParameters(entry.line)["boot_method"] == "vmedia" {
			loaded.apiCA, err = readOptional(iso, agentCAPath)
		}
		return loaded, err
	}
	return payload{}, fmt.Errorf("the ISO has no boot menu at %v", menus)
}

func readOptional(iso *isoReader, path string) ([]byte, error) {
	content, err := iso.readFile(path, maxMenuSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
