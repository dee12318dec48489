package pxe

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
	"unironic/pxe/pxetest"
)

func TestUEFIISO(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodISO, "boot_method=vmedia", "ipa-api-url=http://[fd00::1]:6385",
		`sshkey="ssh-rsa AAA+/= x@y"`))
	files, report := pxetest.ReadISO(t, []byte(r.get(record.ISOURL(r.url+"/"))))

	publisher, _ := paramValue(record.Params, "ir_pub_id")
	require.Len(t, publisher, 36)
	assert.Regexp(t, `Publisher Id\s*: `+publisher, report)
	assert.Regexp(t, `Volume Id\s*: VMEDIA_BOOT_ISO`, report)
	assert.Regexp(t, `(?s)UEFI\s+y.*/boot/grub/efiboot.img`, report)
	assert.Equal(t, originFiles["/kernel"], files["vmlinuz"])
	assert.Equal(t, originFiles["/ramdisk"], files["initrd"])
	assert.Equal(t, originFiles["/esp"], files["boot/grub/efiboot.img"])
	for _, folder := range []string{"boot/grub", "EFI/BOOT", "EFI/debian", "EFI/centos"} {
		assert.Contains(t, files[folder+"/grub.cfg"], "  linux /vmlinuz ir_pub_id="+publisher+
			` boot_method=vmedia ipa-api-url=http://[fd00::1]:6385 sshkey="ssh-rsa AAA+/= x@y"`+"\n  initrd /initrd\n")
	}
}

func TestBIOSISOWithNetworkData(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := r.spec(MethodISO, "console=ttyS0\r\nlabel other")
	spec.UEFI, spec.Bootloader, spec.NetworkData = false, "", json.RawMessage(`{"links": []}`)
	files, report := pxetest.ReadISO(t, []byte(r.get(r.boot(spec).ISOURL(r.url))))

	assert.Regexp(t, `(?s)BIOS\s+y.*/isolinux/isolinux.bin.*boot-info-table`, report)
	assert.Regexp(t, `Volume Id\s*: config-2`, report)
	assert.JSONEq(t, `{"links": []}`, files["openstack/latest/network_data.json"])
	assert.Equal(t, loaderContent("ldlinux.c32"), files["isolinux/ldlinux.c32"])
	assert.Equal(t, "default unironic\nprompt 0\nlabel unironic\n  kernel /vmlinuz\n  append initrd=/initrd "+
		"console=ttyS0 label other\n",
		files["isolinux/isolinux.cfg"])
}

func TestEveryProcessServesTheSameBytes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := r.spec(MethodISO, "boot_method=vmedia")
	spec.UEFI, spec.NetworkData = false, json.RawMessage(`{ "a": "<b>" }`)
	record := r.boot(spec)
	whole := r.get(record.ISOURL(r.url))

	stored, err := json.Marshal(record)
	require.NoError(t, err)
	var loaded Record
	require.NoError(t, json.Unmarshal(stored, &loaded))
	other := r.config
	records := &memoryRecords{byMAC: map[string]Record{testMAC: loaded}}
	other.Cache, other.Records, other.Revisions = r.newCache(), records, records
	url := record.ISOURL(r.serve(other))

	head := r.request(http.MethodHead, url, "")
	assert.Equal(t, strconv.Itoa(len(whole)), head.header.Get("Content-Length"))
	assert.Equal(t, "bytes", head.header.Get("Accept-Ranges"))
	var pieces strings.Builder
	for offset := 0; offset < len(whole); offset += 33_333 {
		piece := r.request(http.MethodGet, url, fmt.Sprintf("%d-%d", offset, offset+33_332))
		require.Equal(t, http.StatusPartialContent, piece.status)
		pieces.WriteString(piece.body)
	}
	assert.Equal(t, whole, pieces.String())
}

func TestAProbeIsNotARead(t *testing.T) {
	t.Parallel()
	for _, method := range []Method{MethodISO, MethodFile} {
		r := newRig(t)
		spec := r.spec(method)
		spec.ISO = r.origin + "/live.iso"
		url := r.boot(spec).ISOURL(r.url)
		r.request(http.MethodHead, url, "")
		r.request(http.MethodGet, url, "0-65535")
		r.request(http.MethodGet, url, "-65536")
		assert.Contains(t, r.records.milestones(), MilestoneISOProbed, method)
		assert.NotContains(t, r.records.milestones(), MilestoneISORead, method)

		for range 30 {
			r.request(http.MethodGet, url, "100000-1100000")
		}
		assert.Contains(t, r.records.milestones(), MilestoneISORead, method)
		assert.Less(t, len(r.records.milestones()), 15, "not every request is reported")
	}
}

func TestReadyMadeFilesAreUntouchedAndEndWithTheBoot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(Spec{
		Node: r.spec("").Node, Method: MethodFile, ISO: r.origin + "/live.iso", Image: r.origin + "/disk",
	})
	record.ConfigDrive = []byte("drive")
	r.records.change(func() { r.records.byMAC[testMAC] = record })
	assert.Regexp(t, `^http://host/media/[0-9a-f]{32}/boot\.iso$`, record.ISOURL("http://host"))
	assert.Equal(t, originFiles["/live.iso"], r.get(record.ISOURL(r.url)))
	assert.Equal(t, "a disk image", r.get(record.ImageURL(r.url)))
	assert.Equal(t, "drive", r.get(record.ConfigDriveURL(r.url)))
	assert.Equal(t, http.StatusMethodNotAllowed, r.request(http.MethodPut, record.ISOURL(r.url), "").status)

	next := r.boot(r.spec(MethodISO))
	for _, url := range []string{record.ISOURL(r.url), record.ImageURL(r.url), next.ImageURL(r.url),
		next.ConfigDriveURL(r.url)} {
		assert.Equal(t, http.StatusNotFound, r.status(url))
	}
}

func TestFailuresAreLoggedWithoutTheSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodISO))
	r.records.change(func() { r.records.outages = 1 })
	assert.Equal(t, http.StatusServiceUnavailable, r.status(record.ISOURL(r.url)))

	r.records.change(func() { record.Kernel.SHA256 = strings.Repeat("0", 64) })
	assert.Equal(t, http.StatusBadGateway, r.status(record.ISOURL(r.url)))
	assert.Contains(t, r.logged(), "node "+record.Node+": fetch "+r.origin+"/kernel: "+cache.ErrChanged.Error())
	assert.NotContains(t, r.logged(), record.Secret)
}

func TestTwoHundredMachinesCauseOneDownloadPerCache(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var machines sync.WaitGroup
	for i := range 200 {
		machines.Go(func() {
			record, err := r.preparer.Freeze(t.Context(), r.spec(MethodISO))
			if !assert.NoError(t, err) {
				return
			}
			r.records.change(func() { r.records.byMAC[strconv.Itoa(i)] = record })
			resp, err := http.Get(record.ISOURL(r.url))
			if !assert.NoError(t, err) {
				return
			}
			defer resp.Body.Close()
			image, err := io.ReadAll(resp.Body)
			assert.NoError(t, err)
			assert.Contains(t, string(image[len(image)/4:]), originFiles["/ramdisk"])
		})
	}
	machines.Wait()
	assert.Equal(t, map[string]int{"/kernel": 2, "/ramdisk": 2, "/esp": 2}, r.downloads,
		"one for the conductor, one for the boot server")
}

func TestFreezeNamesWhatItRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for says, change := range map[string]func(*Spec){
		"no kernel to boot with":  func(s *Spec) { s.Kernel = " " },
		"start with --bootloader": func(s *Spec) { s.Bootloader, s.Arch = "", "riscv64" },
		"no ISO to boot with":     func(s *Spec) { s.Method = MethodFile },
		"get the ramdisk: fetch":  func(s *Spec) { s.Ramdisk += "-missing" },
		"/empty is empty":         func(s *Spec) { s.Kernel = r.origin + "/empty" },
		"unknown boot method":     func(s *Spec) { s.Method = "floppy" },
		"not a node UUID":         func(s *Spec) { s.Node = "../x" },
		"only with UEFI":          func(s *Spec) { s.Arch, s.UEFI = "ARM64", false },
		"not a JSON object":       func(s *Spec) { s.NetworkData = json.RawMessage(`[]`) },
		"cannot boot an ISO": func(s *Spec) {
			s.Method, s.Kernel, s.ISO = MethodPXE, "", r.origin+"/live.iso"
		},
		"anyone on the network": func(s *Spec) {
			s.Method, s.Params = MethodPXE, []string{"a ipa-agent-token=hunter2"}
		},
		"which iPXE would read":         func(s *Spec) { s.Method, s.Params = MethodIPXE, []string{"a=${hunter2}"} },
		"would load another file":       func(s *Spec) { s.Params = []string{`a="b initrd=hunter2"`} },
		"never closes it":               func(s *Spec) { s.Params = []string{`a="hunter2`, `b"`} },
		"fit the kernel's command line": func(s *Spec) { s.Params = []string{strings.Repeat("hunter2 ", 300)} },
	} {
		spec := r.spec(MethodISO)
		change(&spec)
		_, err := r.preparer.Freeze(t.Context(), spec)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotErrorIs(t, err, cache.ErrUnavailable)
	}
}
