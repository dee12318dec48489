// Package pxe serves everything a booting machine downloads: virtual-media ISOs, network-boot scripts,
// loaders, kernels, ramdisks and disk images.
//
// Every answer is made from a Record and the download cache, so any process gives the same bytes and nothing per node
// is written to disk. What is served at a guessable path holds no secret.
//
// A boot record (Record) describes one boot of one machine. To freeze it is to download its files and pin each by its
// SHA-256, so that they cannot change during the boot. A loader is the program that firmware starts and that loads the
// kernel: iPXE, GRUB, pxelinux or isolinux. A milestone is something that a booting machine was seen to do.
package pxe

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net"
	"path"
	"strings"
	"time"

	"unironic/pxe/cache"
	"unironic/pxe/efi"
)

// Method is how a machine gets what it boots. The values are stored.
type Method string

// The ways to boot.
const (
	MethodISO  Method = "iso"  // an ISO generated from a kernel and a ramdisk
	MethodFile Method = "file" // a ready-made ISO, untouched
	MethodIPXE Method = "ipxe"
	MethodPXE  Method = "pxe"  // pxelinux or GRUB
	MethodDisk Method = "disk" // deployed: a network boot goes on to the disk
)

// Network says whether the machine fetches its system from the network-boot paths.
func (m Method) Network() bool { return m == MethodIPXE || m == MethodPXE }

// Known is false for a method of a newer release.
func (m Method) Known() bool {
	return m.Network() || m == MethodISO || m == MethodFile || m == MethodDisk
}

// The architectures, as a node's cpu_arch names them.
const (
	ArchX86 = efi.X86
	ArchARM = efi.ARM
)

// Record is one boot of one machine. It holds secrets: store it encrypted and keep it out of logs.
type Record struct {
	// Secret is the unguessable part of the record's URLs.
	Secret string `json:"secret"`
	// Node is the node's UUID.
	Node   string `json:"node"`
	Method Method `json:"method"`
	UEFI   bool   `json:"uefi"`
	Arch   string `json:"arch"`
	// KernelArch is what the kernel's own bytes say, if anything.
	KernelArch string `json:"kernel_arch,omitempty"`
	// SecureBoot is true if the machine is thought to start only signed programs.
	SecureBoot bool `json:"secure_boot,omitempty"`

	Kernel  *cache.Pin `json:"kernel,omitempty"`
	Ramdisk *cache.Pin `json:"ramdisk,omitempty"`
	// Bootloader is the FAT image from which UEFI starts a generated ISO. One that we built has no URL.
	Bootloader *cache.Pin `json:"bootloader,omitempty"`
	// Isolinux and Ldlinux start a generated ISO under a BIOS.
	Isolinux *cache.Pin `json:"isolinux,omitempty"`
	Ldlinux  *cache.Pin `json:"ldlinux,omitempty"`
	// ISO is a ready-made ISO.
	ISO *cache.Pin `json:"iso,omitempty"`
	// Image is a disk image that the agent downloads from us instead of from its origin.
	Image *cache.Pin `json:"image,omitempty"`

	// Instance marks the boot of a ramdisk deploy's own kernel.
	Instance bool     `json:"instance,omitempty"`
	Params   []string `json:"params,omitempty"`
	// ConfigDrive is served as a USB image beside a live ISO.
	ConfigDrive []byte `json:"config_drive,omitempty"`
	// LargeConfigDriveSize is set instead for one that LargeConfigDrives has.
	LargeConfigDriveSize int64 `json:"large_config_drive_size,omitempty"`
	// NetworkData goes on a generated ISO, for ramdisks on networks without DHCP.
	NetworkData json.RawMessage `json:"network_data,omitempty"`
	// OriginISO is the URL of a ready-made ISO that the BMC fetches from its origin, and not from us.
	OriginISO string `json:"origin_iso,omitempty"`

	// PreparedAt is by the database's clock. MediaURL is the boot service that the BMC is to fetch from, and APIURL the
	// one in the agent's parameters. Each may lead to just one process.
	PreparedAt time.Time `json:"prepared_at,omitzero"`
	MediaURL   string    `json:"media_url,omitempty"`
	APIURL     string    `json:"api_url,omitempty"`
	// UnderRedfish is false of a boot whose URLs have the form of release 00c43e1.
	UnderRedfish bool `json:"under_redfish,omitempty"`

	// These are stored beside the record. Refused maps each file that was refused, and not served since, to the cause.
	Refused map[string]string `json:"-"`
	Reached []Milestone       `json:"-"`
	// Revision differs after each change of the record, or of what is beside it.
	Revision int64 `json:"-"`
}

// Pins lists the files that the record needs in the cache.
func (r Record) Pins() (pins []cache.Pin) {
	for _, pin := range []*cache.Pin{r.Kernel, r.Ramdisk, r.Bootloader, r.Isolinux, r.Ldlinux, r.ISO, r.Image} {
		if pin != nil {
			pins = append(pins, *pin)
		}
	}
	return pins
}

// WithImage adds a disk image to a stored record.
func WithImage(stored []byte, image cache.Pin) ([]byte, error) {
	return withField(stored, "image", image)
}

// WithoutImage takes the disk image out of a stored record.
func WithoutImage(stored []byte) ([]byte, error) { return withField[*cache.Pin](stored, "image", nil) }

// WithNode gives a stored record to another node.
func WithNode(stored []byte, uuid string) ([]byte, error) { return withField(stored, "node", uuid) }

// withField keeps the fields that only a newer release knows.
func withField[T cache.Pin | *cache.Pin | string](stored []byte, name string, value T) ([]byte, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(stored, &fields) != nil || fields == nil {
		return nil, errUndecodable
	}
	fields[name], _ = json.Marshal(value) // Strings and a number always encode.
	return json.Marshal(fields)
}

var errUndecodable = errors.New("the stored boot record cannot be decoded")

// HasConfigDrive reports whether there is anything at ConfigDriveURL.
func (r Record) HasConfigDrive() bool { return len(r.ConfigDrive) > 0 || r.LargeConfigDriveSize > 0 }

// DecodeRecord reads a record in the form in which it is stored, which is its JSON.
func DecodeRecord(stored []byte) (Record, error) {
	var record Record
	if json.Unmarshal(stored, &record) != nil {
		return Record{}, errUndecodable
	}
	return record, nil
}

// The secret paths are /redfish/media/SECRET/NAME. BMCs go by the extension, and many refuse a query.
const (
	// publicFolder is where Ironic publishes media, and so what proxies that were set up for it let through. Paths are
	// also served without it, as earlier releases handed them out.
	publicFolder    = "redfish"
	mediaFolder     = "media"
	isoName         = "boot.iso"
	imageName       = "image"
	configDriveName = "configdrive.img"
)

// NewSecret returns 128 random bits in characters that every BMC accepts in a path.
func NewSecret() string {
	secret := make([]byte, 16)
	_, _ = rand.Read(secret) // It never fails.
	return hex.EncodeToString(secret)
}

// ISOURL is where a BMC finds the record's ISO, given the boot server's advertised URL.
func (r Record) ISOURL(base string) string { return cmp.Or(r.OriginISO, r.mediaURL(base, isoName)) }

// ImageURL is where the agent finds the record's disk image.
func (r Record) ImageURL(base string) string { return r.mediaURL(base, imageName) }

// ConfigDriveURL is where a BMC finds the record's config drive.
func (r Record) ConfigDriveURL(base string) string { return r.mediaURL(base, configDriveName) }

func (r Record) mediaURL(base, name string) string {
	return strings.Join([]string{SecretBase(base, r.UnderRedfish), mediaFolder, r.Secret, name}, "/")
}

// SecretBase is what the secret paths follow, given the boot server's advertised URL.
func SecretBase(base string, underRedfish bool) string {
	if base = strings.TrimRight(base, "/"); underRedfish {
		return base + "/" + publicFolder
	}
	return base
}

// IsConfigDriveURL reports whether any process, at whatever address, may have handed the URL out as a config drive.
func IsConfigDriveURL(url string) bool {
	folder := path.Dir(url)
	return path.Base(url) == configDriveName && secretForm.MatchString(path.Base(folder)) &&
		path.Base(path.Dir(folder)) == mediaFolder
}

// ErrNoBoot means that no boot is prepared for what was looked up.
var ErrNoBoot = errors.New("no boot is prepared")

// Records is all that this package knows of the database. A lookup that finds nothing returns ErrNoBoot. Any other
// error but ErrBadRecord means that the database is unavailable.
type Records interface {
	BySecret(ctx context.Context, secret string) (Record, error)
	ByMAC(ctx context.Context, mac net.HardwareAddr) (Record, error)
	ByNode(ctx context.Context, uuid string) (Record, error)
	// Reached notes a boot's progress. Milestones may repeat, and arrive out of order from several processes.
	Reached(ctx context.Context, record Record, milestone Milestone) error
	// Refused notes why one of a boot's files could not be served, and Served takes that back.
	Refused(ctx context.Context, record Record, file, cause string) error
	Served(ctx context.Context, record Record, file string) error
}
