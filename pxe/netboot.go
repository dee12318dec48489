package pxe

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/rs/zerolog"

	"unironic/pxe/cache"
	"unironic/pxe/efi"
)

// The names under a node's folder are Ironic's.
const (
	kernelName  = "deploy_kernel"
	ramdiskName = "deploy_ramdisk"
	bootISOName = "boot_iso"
	scriptName  = "config"

	// EntryScript is the boot file for a machine that already runs iPXE.
	EntryScript = "boot.ipxe"
)

// dialect is the language of a loader's scripts.
type dialect int

const (
	dialectIPXE dialect = iota
	dialectSyslinux
	dialectGRUB
)

const (
	macForm    = `((?:[0-9a-f]{2}-){5}[0-9a-f]{2})`
	grubFolder = `(?:(?:boot/)?grub2?/|efi/[a-z]+/)?`
)

// A request's name is matched against these and never joined to a path, so no name can reach another file.
var (
	macFolder     = regexp.MustCompile(`^` + macForm + `/+`)
	nodeFile      = regexp.MustCompile(`^([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/(\w+)$`)
	grubEntryName = regexp.MustCompile(`^` + grubFolder + `grub\.cfg$`)
	scriptNames   = []struct {
		form    *regexp.Regexp
		dialect dialect
	}{
		{regexp.MustCompile(`^pxelinux\.cfg/` + macForm + `$`), dialectIPXE},
		{regexp.MustCompile(`^pxelinux\.cfg/(?:01|20)-` + macForm + `$`), dialectSyslinux}, // 20 is InfiniBand.
		{regexp.MustCompile(`^` + grubFolder + `grub\.cfg-01-` + macForm + `$`), dialectGRUB},
		{regexp.MustCompile(`^` + grubFolder + `((?:[0-9a-f]{2}:){5}[0-9a-f]{2})\.conf$`), dialectGRUB},
	}
)

// LoaderPath puts a loader in a folder named for the machine's MAC, so that the request identifies the machine, which
// TFTP does not. Every network-boot name is also served under such a folder.
func LoaderPath(mac net.HardwareAddr, name string) string { return dashed(mac) + "/" + name }

func dashed(mac net.HardwareAddr) string { return strings.ReplaceAll(mac.String(), ":", "-") }

// netboot serves the guessable names, the same ones over HTTP and TFTP. Any network boot is served in
// every dialect, since a site's own DHCP server may choose the loader.
type netboot struct {
	records Records
	cache   *cache.Cache
	loaders loaders
	baseURL string
	// root is the path under which this protocol's client sees these names.
	root string
	log  zerolog.Logger
}

func newNetboot(cfg HandlerConfig) netboot {
	return netboot{
		records: cfg.Records, cache: cfg.Cache, loaders: loaders{dir: cfg.LoaderDir},
		baseURL: strings.TrimRight(cfg.BaseURL, "/"), log: cfg.Log,
	}
}

func (n netboot) open(ctx context.Context, name string, client netip.Addr) (*download, error) {
	// Firmware and DHCP configurations differ in case, in leading slashes and in the kind of slash.
	name = strings.TrimLeft(strings.ToLower(strings.ReplaceAll(name, `\`, "/")), "/")
	// Ironic's TFTP server also takes paths from the root of its host, and GRUB set-ups made for it use them.
	name = strings.TrimPrefix(name, "tftpboot/")
	var asker net.HardwareAddr
	if match := macFolder.FindStringSubmatch(name); match != nil {
		asker, _ = net.ParseMAC(match[1]) // The pattern has checked it.
		name = name[len(match[0]):]
	}
	find := n.loaders.named(name)
	if asker == nil && (find != nil || name == httpBootISO) {
		asker = neighbour(client)
	}
	if find != nil {
		return n.loader(ctx, find, name, asker)
	}
	if name == httpBootISO {
		return n.bootISO(ctx, asker)
	}
	for _, known := range scriptNames {
		if match := known.form.FindStringSubmatch(name); match != nil {
			mac, _ := net.ParseMAC(match[1]) // The pattern has checked it.
			return n.script(ctx, known.dialect, mac)
		}
	}
	if match := nodeFile.FindStringSubmatch(name); match != nil {
		return n.nodeFile(ctx, match[1], match[2])
	}
	switch {
	case name == EntryScript, name == "inspector.ipxe": // The second is ironic-image's, for unknown machines.
		return inMemory(ipxeEntry(n.baseURL), textType), nil
	case name == "pxelinux.cfg/default":
		return inMemory(diskScripts[dialectSyslinux], textType), nil
	case grubEntryName.MatchString(name):
		return inMemory(grubEntry(n.root), textType), nil
	default:
		return nil, errNotFound
	}
}

func (n netboot) loader(
	ctx context.Context, find func() (string, error), name string, asker net.HardwareAddr,
) (*download, error) {
	var record Record
	if asker != nil {
		// The loader is the same for everyone, so it is served even when the database is down.
		if found, err := n.records.ByMAC(ctx, asker); err == nil && found.Method.Network() {
			record = found
		}
	}
	file, size, err := openLoader(find)
	if err != nil {
		n.log.Warn().Err(err).Msg("a machine asked for a boot loader that cannot be served")
		return nil, refusal{record: record, file: fileLoader, cause: err, missing: true}
	}
	d := &download{
		content: file, size: size, contentType: binaryType, files: []io.Closer{file}, record: record, name: fileLoader,
	}
	if strings.HasSuffix(name, ".efi") {
		d.contentType = efiType
	}
	if record.Method.Network() {
		d.markEnd(MilestoneLoader)
	}
	if record.SecureBoot && efi.Identify(file).Unsigned {
		d.markEnd(MilestoneUnsignedLoader)
	}
	return d, nil
}

func (n netboot) script(ctx context.Context, in dialect, mac net.HardwareAddr) (*download, error) {
	record, err := n.records.ByMAC(ctx, mac)
	if err != nil {
		return nil, err
	}
	return n.scriptOf(record, in, mac)
}

// scriptOf takes a nil mac if the request did not show which card boots.
func (n netboot) scriptOf(record Record, in dialect, mac net.HardwareAddr) (*download, error) {
	switch {
	case record.Method == MethodDisk:
		return inMemory(diskScripts[in], textType), nil
	case !record.Method.Network(): // A virtual-media record holds the agent's token.
		return nil, errNotFound
	}
	content, err := n.render(record, in, mac)
	if err != nil {
		return nil, refusal{record: record, file: fileScript, cause: err}
	}
	d := inMemory(content, textType)
	d.record, d.name = record, fileScript
	d.markEnd(MilestoneScript)
	return d, nil
}

func (n netboot) render(record Record, in dialect, mac net.HardwareAddr) ([]byte, error) {
	folder := "/" + record.Node + "/"
	if record.ISO != nil {
		if in != dialectIPXE {
			return nil, errors.New("the machine runs pxelinux or GRUB, which cannot boot an ISO: " +
				"have DHCP name an iPXE loader")
		}
		return ipxeISO(n.baseURL + folder + bootISOName), nil
	}
	params, err := networkParams(record, in, mac)
	if err != nil {
		return nil, err
	}
	switch in {
	case dialectIPXE:
		return ipxeKernel(n.baseURL+folder+kernelName, n.baseURL+folder+ramdiskName, params), nil
	case dialectGRUB:
		return grubConfig(n.root+folder+kernelName, n.root+folder+ramdiskName, grubWords(params)), nil
	default: // pxelinux looks for files beside itself.
		return syslinuxConfig(record.Node+"/"+kernelName, record.Node+"/"+ramdiskName, params), nil
	}
}

func networkParams(record Record, in dialect, mac net.HardwareAddr) ([]string, error) {
	params, err := cleanParams(record.Params)
	if err != nil {
		return nil, err
	}
	if err := checkNetworkParams(params, in == dialectIPXE); err != nil {
		return nil, err
	}
	if _, given := paramValue(params, "BOOTIF"); !given {
		params = append(bootInterface(record, in, mac), params...)
	}
	return params, nil
}

// bootInterface tells the ramdisk which card has booted. The agent gets the form that it has under Ironic. An instance
// gets that of pxelinux, by which an initramfs picks the card to configure.
func bootInterface(record Record, in dialect, mac net.HardwareAddr) []string {
	withColons := in == dialectIPXE && !record.Instance
	switch {
	case withColons && mac == nil:
		return []string{"BOOTIF=${mac}"}
	case withColons:
		return []string{"BOOTIF=" + mac.String()}
	case mac == nil:
		return nil
	default:
		return []string{"BOOTIF=01-" + dashed(mac)}
	}
}

// usualDialect is that of the loader which the node's boot interface stands for.
func usualDialect(record Record) dialect {
	switch {
	case record.Method == MethodIPXE:
		return dialectIPXE
	case record.UEFI:
		return dialectGRUB
	default:
		return dialectSyslinux
	}
}

func (n netboot) nodeFile(ctx context.Context, node, name string) (*download, error) {
	record, err := n.records.ByNode(ctx, node)
	if err != nil {
		return nil, err
	}
	if !record.Method.Network() {
		return nil, errNotFound
	}
	var pin *cache.Pin
	var file string
	var milestone Milestone
	switch name {
	case bootISOName:
		return readyMadeISO(ctx, n.cache, record)
	case scriptName:
		return n.scriptOf(record, usualDialect(record), nil)
	case kernelName, "rescue_kernel", "kernel":
		pin, file, milestone = record.Kernel, fileKernel, MilestoneKernel
	case ramdiskName, "rescue_ramdisk", "ramdisk":
		pin, file, milestone = record.Ramdisk, fileRamdisk, MilestoneRamdisk
	}
	d, err := fromCache(ctx, n.cache, record, file, pin)
	if err != nil {
		return nil, err
	}
	d.markEnd(milestone)
	return d, nil
}
