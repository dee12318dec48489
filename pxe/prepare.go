package pxe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"unironic/internal/redact"
	"unironic/pxe/cache"
)

// Spec asks for a boot. Files are given as URLs; those that the method has no use for are ignored.
type Spec struct {
	Node   string
	Method Method
	UEFI   bool
	// Arch is the node's cpu_arch, and may be empty.
	Arch string
	// Instance is true of a ramdisk deploy's boot, and false of the agent's.
	Instance   bool
	SecureBoot bool

	// Without a Bootloader, a UEFI boot image is built from the installed loaders.
	Kernel, Ramdisk, Bootloader, ISO, Image string

	Params      []string
	NetworkData json.RawMessage
}

// PreparerConfig configures a Preparer.
type PreparerConfig struct {
	// LoaderDir is searched for loaders before the installed packages are.
	LoaderDir string
}

// Preparer turns a Spec into a Record.
type Preparer struct {
	cache   *cache.Cache
	loaders loaders
}

// NewPreparer returns a Preparer that downloads into c.
func NewPreparer(c *cache.Cache, cfg PreparerConfig) *Preparer {
	return &Preparer{cache: c, loaders: loaders{dir: cfg.LoaderDir}}
}

// Freeze downloads and pins a boot's files, and refuses a boot that could not be served safely.
// An error that matches cache.ErrUnavailable is worth another try.
func (p *Preparer) Freeze(ctx context.Context, spec Spec) (Record, error) {
	record, err := newRecord(spec)
	if err != nil {
		return Record{}, err
	}
	wanted, err := filesFor(spec, &record)
	if err != nil {
		return Record{}, err
	}
	if record.Method == MethodISO && !record.UEFI {
		if record.Isolinux, err = p.loaders.store(p.cache, isolinuxLoader); err != nil {
			return Record{}, err
		}
		if record.Ldlinux, err = p.loaders.store(p.cache, ldlinuxLoader); err != nil {
			return Record{}, err
		}
	}
	group, downloading := errgroup.WithContext(ctx)
	for _, file := range wanted {
		group.Go(func() error { return p.pin(downloading, file) })
	}
	if err := group.Wait(); err != nil {
		return Record{}, err
	}
	if err := p.matchArch(ctx, spec, &record); err != nil {
		return Record{}, err
	}
	if record.Method == MethodISO && record.UEFI && record.Bootloader == nil {
		if record.Bootloader, err = p.loaders.storeBootImage(p.cache, record.Arch); err != nil {
			return Record{}, err
		}
	}
	var pins []cache.Pin
	for _, file := range wanted {
		pins = append(pins, **file.pin)
	}
	if err := p.cache.CheckRoomForAll(pins); err != nil {
		return Record{}, err
	}
	return record, nil
}

func newRecord(spec Spec) (Record, error) {
	node, err := uuid.Parse(spec.Node)
	if err != nil {
		return Record{}, fmt.Errorf("prepare a boot for %q: not a node UUID", spec.Node)
	}
	record := Record{
		Secret: NewSecret(), Node: node.String(), Method: spec.Method, UEFI: spec.UEFI,
		Arch: NormalArch(spec.Arch), Instance: spec.Instance, SecureBoot: spec.SecureBoot && spec.UEFI,
	}
	if spec.Method == MethodFile || spec.Method == MethodDisk {
		return record, nil // They bring their own loader and kernel line.
	}
	if record.Arch == ArchARM && !record.UEFI {
		return Record{}, errors.New("an aarch64 machine boots only with UEFI: set its boot mode to uefi, " +
			"or correct its cpu_arch")
	}
	if record.Params, err = cleanParams(spec.Params); err != nil {
		return Record{}, err
	}
	if spec.Method.Network() {
		return record, checkNetworkParams(record.Params, spec.Method == MethodIPXE)
	}

	// A ramdisk that finds several CDs picks the one whose publisher its kernel line names.
	method, _ := paramValue(record.Params, "boot_method")
	if _, named := paramValue(record.Params, publisherParam); method == "vmedia" && !named {
		record.Params, err = cleanParams(append([]string{publisherParam + "=" + uuid.NewString()}, record.Params...))
		if err != nil {
			return Record{}, err
		}
	}
	if len(spec.NetworkData) > 0 {
		var object map[string]json.RawMessage
		if json.Unmarshal(spec.NetworkData, &object) != nil {
			return Record{}, errors.New("network_data is not a JSON object")
		}
		if len(object) > 0 {
			// Marshalling gives the form that survives storage, so the ISO is the same before and after.
			record.NetworkData, err = json.Marshal(spec.NetworkData)
		}
	}
	return record, err
}

// wantedFile is a download, and the field of the record that gets its pin.
type wantedFile struct {
	role  string
	url   string
	pin   **cache.Pin
	onISO bool
	hint  string // how to supply it
}

func filesFor(spec Spec, record *Record) ([]wantedFile, error) {
	onISO := spec.Method == MethodISO
	var files []wantedFile
	switch {
	case spec.Method == MethodFile, spec.Method == MethodIPXE && spec.ISO != "":
		files = []wantedFile{
			{"ISO", spec.ISO, &record.ISO, false, "set deploy_iso in driver_info, or boot_iso in instance_info"},
		}
	case spec.Method == MethodPXE && spec.ISO != "" && spec.Kernel == "":
		return nil, errors.New("pxelinux and GRUB cannot boot an ISO: use iPXE or virtual media, " +
			"or give a kernel and a ramdisk")
	case onISO, spec.Method.Network():
		files = []wantedFile{
			{"kernel", spec.Kernel, &record.Kernel, onISO, "set deploy_kernel in driver_info, or start with --deploy-kernel"},
			{"ramdisk", spec.Ramdisk, &record.Ramdisk, onISO, "set deploy_ramdisk in driver_info, or start with --deploy-ramdisk"},
		}
	case spec.Method != MethodDisk:
		return nil, fmt.Errorf("unknown boot method %q", spec.Method)
	}
	if onISO && spec.UEFI && spec.Bootloader != "" {
		files = append(files, wantedFile{
			"UEFI boot image", spec.Bootloader, &record.Bootloader, true,
			"set bootloader in driver_info, or start with --bootloader",
		})
	}
	if spec.Image != "" {
		files = append(files, wantedFile{
			"disk image", spec.Image, &record.Image, false, "set image_source in instance_info",
		})
	}
	for _, file := range files {
		if strings.TrimSpace(file.url) == "" {
			return nil, fmt.Errorf("no %s to boot with: %s", file.role, file.hint)
		}
	}
	return files, nil
}

func (p *Preparer) pin(ctx context.Context, file wantedFile) error {
	pin, err := p.cache.Pin(ctx, file.url)
	switch {
	case err != nil:
		return fmt.Errorf("get the %s: %w", file.role, err)
	case pin.Size == 0:
		return fmt.Errorf("the %s at %s is empty", file.role, redact.URL(file.url))
	case file.onISO && pin.Size > math.MaxUint32:
		return fmt.Errorf("the %s at %s has %d bytes, and a file on an ISO must be under 4 GiB",
			file.role, redact.URL(file.url), pin.Size)
	}
	*file.pin = &pin
	return nil
}
