package pxe

import (
	"net"
	"net/http"
	"slices"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
)

func (m *memoryRecords) refusalReports() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.reports)
}

func TestARefusalIsReportedOnceAndTakenBackOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := r.spec(MethodPXE)
	spec.Image = r.origin + "/disk"
	record := r.boot(spec)
	kernel, image := *record.Kernel, *record.Image
	r.records.change(func() { record.Kernel.URL, record.Image.URL = r.origin+"/gone", r.origin+"/esp" })
	tftp := r.startTFTP()
	for range 3 {
		_, err := tftpGet(tftp, record.Node+"/"+kernelName)
		require.Error(t, err)
		assert.Equal(t, http.StatusBadGateway, r.request(http.MethodGet, record.ImageURL(r.url), "0-1").status)
		assert.Equal(t, http.StatusNotFound, r.status(record.ConfigDriveURL(r.url)), "this boot has no such file")
	}
	assert.Equal(t, []string{"refused kernel", "refused disk image"}, r.records.refusalReports())

	r.records.change(func() { *record.Kernel, *record.Image = kernel, image })
	for range 3 {
		r.get(record.ImageURL(r.url))
		r.get(r.url + "/" + record.Node + "/" + kernelName)
	}
	assert.Equal(t, []string{"served disk image", "served kernel"}, r.records.refusalReports()[2:])
}

func TestAMissingLoaderIsARefusalUntilTheMachineGetsFurther(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.boot(r.spec(MethodIPXE))
	mac, err := net.ParseMAC(testMAC)
	require.NoError(t, err)
	progress := NewProgress(r.records, zerolog.Nop())
	for _, asker := range []net.HardwareAddr{nil, mac} {
		_, err = newNetboot(r.config).loader(t.Context(), hostWith(t).named("snponly.efi"), "snponly.efi", asker)
		assert.True(t, isNotFound(err))
		progress.refused(t.Context(), err)
	}
	r.get(r.url + "/pxelinux.cfg/" + testMAC)
	assert.Equal(t, []string{"refused boot loader", "served boot loader"}, r.records.refusalReports())
}

func TestAVanishedFileAndAFullCacheAreRefusalsThatNameTheCause(t *testing.T) {
	t.Parallel()
	r, root := newRig(t), t.TempDir()
	spec := r.spec(MethodPXE)
	spec.Image = r.origin + "/disk"
	record := r.boot(spec)
	r.records.change(func() { record.Image.URL = "file://" + root + "/disk" })
	small, err := cache.Open(cache.Config{Dir: t.TempDir(), MaxBytes: 1000, FileRoots: []string{root}})
	require.NoError(t, err)
	t.Cleanup(small.Close)
	r.config.Cache = small
	url := r.serve(r.config)

	assert.Equal(t, http.StatusBadGateway, r.status(record.ImageURL(url)))
	assert.GreaterOrEqual(t, r.status(url+"/"+record.Node+"/"+kernelName), http.StatusBadGateway)
	stored, err := r.records.ByNode(t.Context(), record.Node)
	require.NoError(t, err)
	assert.Regexp(t, "file://.*/disk.*(no such file|not exist)", stored.Refused[fileImage])
	assert.Contains(t, stored.Refused[fileKernel], "--cache-size")
}
