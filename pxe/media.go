package pxe

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"unironic/pxe/cache"
	"unironic/pxe/iso"
)

// The names on a generated ISO are Ironic's.
const (
	isoKernel      = "vmlinuz"
	isoRamdisk     = "initrd"
	isoESP         = "boot/grub/efiboot.img"
	isoIsolinux    = "isolinux/isolinux.bin"
	isoLdlinux     = "isolinux/ldlinux.c32"
	publisherParam = "ir_pub_id"
)

// grubFolders are where GRUB builds look for grub.cfg. The folder is compiled in, and the UEFI boot
// image is opaque, so the same file goes into all of them.
var grubFolders = []string{
	"boot/grub", "boot/grub2", "grub", "EFI/BOOT", "EFI/boot", "EFI/debian", "EFI/ubuntu", "EFI/centos", "EFI/redhat",
	"EFI/fedora", "EFI/rocky", "EFI/almalinux", "EFI/opensuse", "EFI/sles",
}

var secretForm = regexp.MustCompile(`^[-_0-9A-Za-z]{16,128}$`)

// LargeConfigDrives has the config drives that are too large for their records.
type LargeConfigDrives interface {
	BootDrive(ctx context.Context, secret string) io.ReaderAt
}

// media serves the files behind a record's secret.
type media struct {
	records Records
	drives  LargeConfigDrives
	cache   *cache.Cache
	loaders loaders
}

func (m media) open(ctx context.Context, secret, name string) (*download, error) {
	if !secretForm.MatchString(secret) {
		return nil, errNotFound
	}
	record, err := m.records.BySecret(ctx, secret)
	if err != nil {
		return nil, err
	}
	switch {
	case name == isoName && record.Method == MethodISO:
		return m.generatedISO(ctx, record)
	case name == isoName:
		d, err := readyMadeISO(ctx, m.cache, record)
		if err == nil {
			d.onOpen = MilestoneISOProbed
		}
		return d, err
	case name == imageName:
		return fromCache(ctx, m.cache, record, fileImage, record.Image)
	case name == configDriveName && len(record.ConfigDrive) > 0:
		return inMemory(record.ConfigDrive, binaryType), nil
	case name == configDriveName && record.LargeConfigDriveSize > 0 && m.drives != nil:
		return &download{
			content: m.drives.BootDrive(ctx, secret), size: record.LargeConfigDriveSize, contentType: binaryType,
		}, nil
	default:
		return nil, errNotFound
	}
}

// readyMadeISO opens an ISO in which the kernel's place is unknown. BMCs read both ends of an image on insertion, so
// only a read in between counts as a boot.
func readyMadeISO(ctx context.Context, c *cache.Cache, record Record) (*download, error) {
	const probed, descriptors = 1 << 20, 20 * iso.SectorSize
	d, err := fromCache(ctx, c, record, fileISO, record.ISO)
	if err != nil {
		return nil, err
	}
	body := mark{start: probed, end: d.size - probed, milestone: MilestoneISORead}
	if d.size < 4*probed {
		body.start, body.end = min(descriptors, d.size-1), d.size
	}
	d.marks, d.disc.files = []mark{body}, map[string]cache.Pin{"": *record.ISO}
	return d, nil
}

func (m media) generatedISO(ctx context.Context, record Record) (*download, error) {
	d := &download{contentType: binaryType, record: record, name: fileISO, onOpen: MilestoneISOProbed}
	image, err := m.layOut(ctx, record, d)
	if err != nil {
		d.close()
		return nil, refusal{record: record, file: fileISO, cause: err}
	}
	d.content, d.size, d.disc.layout = image, image.Size(), image
	d.etag = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, record.Secret, d.size)))
	// The kernel's end is far enough in that neither a probe nor its read-ahead gets there.
	kernelEnd := image.End(isoKernel)
	d.marks = []mark{{start: kernelEnd - 1, end: kernelEnd, milestone: MilestoneISORead}}
	return d, nil
}

// layOut builds a record's ISO, and leaves the files that it opens in d.
func (m media) layOut(ctx context.Context, record Record, d *download) (*iso.Image, error) {
	params, err := cleanParams(record.Params)
	if err != nil {
		return nil, err
	}
	publisher, _ := paramValue(params, publisherParam)
	volume := iso.Volume{Label: "VMEDIA_BOOT_ISO", Publisher: publisher[:min(len(publisher), 128)]}
	if len(record.NetworkData) > 0 {
		volume.Label = "config-2"
		volume.Files = append(volume.Files, iso.Bytes("openstack/latest/network_data.json", record.NetworkData))
	}

	type pinned struct {
		path string
		pin  *cache.Pin
		// local makes this host's own copy of a file that has no URL.
		local func() (*cache.Pin, error)
	}
	var wanted []pinned
	if record.UEFI {
		config := grubConfig("/"+isoKernel, "/"+isoRamdisk, grubWords(params))
		for _, folder := range grubFolders {
			volume.Files = append(volume.Files, iso.Bytes(folder+"/grub.cfg", config))
		}
		volume.Boot = &iso.Boot{Path: isoESP, UEFI: true}
		build := func() (*cache.Pin, error) { return m.loaders.storeBootImage(m.cache, record.Arch) }
		wanted = []pinned{{isoESP, record.Bootloader, build}}
	} else {
		volume.Files = append(volume.Files,
			iso.Bytes("isolinux/isolinux.cfg", syslinuxConfig("/"+isoKernel, "/"+isoRamdisk, params)))
		volume.Boot = &iso.Boot{Path: isoIsolinux}
		copyOf := func(l loader) func() (*cache.Pin, error) {
			return func() (*cache.Pin, error) { return m.loaders.store(m.cache, l) }
		}
		wanted = []pinned{
			{isoIsolinux, record.Isolinux, copyOf(isolinuxLoader)}, {isoLdlinux, record.Ldlinux, copyOf(ldlinuxLoader)},
		}
	}
	wanted = append(wanted, pinned{isoKernel, record.Kernel, nil}, pinned{isoRamdisk, record.Ramdisk, nil})
	d.disc.files = map[string]cache.Pin{}
	for _, want := range wanted {
		if want.pin == nil {
			return nil, fmt.Errorf("the boot record pins no file for %s", want.path)
		}
		pin := *want.pin
		file, err := m.cache.Open(ctx, pin)
		if errors.Is(err, fs.ErrNotExist) && want.local != nil && pin.URL == "" {
			if pin, err = storeInstalled(record, want.path, want.local, pin); err == nil {
				file, err = m.cache.Open(ctx, pin)
			}
		}
		if err != nil {
			return nil, err
		}
		d.files, d.disc.files[want.path] = append(d.files, file), pin
		volume.Files = append(volume.Files, iso.File{Path: want.path, Size: pin.Size, Content: file})
	}
	return iso.New(volume)
}

// storeInstalled caches this host's own copy of a pinned loader that no cache has.
func storeInstalled(record Record, path string, store func() (*cache.Pin, error), pin cache.Pin) (cache.Pin, error) {
	local, err := store()
	if err != nil {
		return pin, err
	}
	// An instance's boot cannot be prepared again, and outlives upgrades of shim and GRUB. An image of the same size
	// moves nothing on the ISO.
	mayDiffer := record.Instance && path == isoESP && local.Size == pin.Size
	if local.SHA256 != pin.SHA256 && !mayDiffer {
		return pin, fmt.Errorf("%s: %w: install the same version of the boot loaders on every host",
			path, cache.ErrChanged)
	}
	return *local, nil
}

// splitMediaPath takes /media/SECRET/NAME apart.
func splitMediaPath(path string) (secret, name string, ok bool) {
	rest, ok := strings.CutPrefix(path, mediaFolder+"/")
	secret, name, _ = strings.Cut(rest, "/")
	return secret, name, ok
}
