package pxe

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
)

// withClock gives the rig a server whose time moves only when told to.
func (r *rig) withClock() (advance func(time.Duration)) {
	var elapsed atomic.Int64
	served := NewHandler(r.config)
	served.(*handler).discs.now = func() time.Time { return time.Unix(0, elapsed.Load()) }
	server := httptest.NewServer(served)
	r.Cleanup(server.Close)
	r.url = server.URL
	return func(length time.Duration) { elapsed.Add(int64(length)) }
}

func (r *rig) queries() (count int) {
	r.records.change(func() { count, r.records.queries = r.records.queries, 0 })
	return count
}

func (r *rig) rangeStatus(url string) int { return r.request(http.MethodGet, url, "0-2047").status }

// bootEachKindOfDisc returns the URLs of four machines' ISOs.
func (r *rig) bootEachKindOfDisc() (urls []string) {
	bios, live, sanboot := r.spec(MethodISO), r.spec(MethodFile), r.spec(MethodIPXE)
	bios.UEFI, live.ISO, sanboot.ISO = false, r.origin+"/live.iso", r.origin+"/live.iso"
	for _, spec := range []Spec{r.spec(MethodISO), bios, live, sanboot} {
		record, err := r.preparer.Freeze(r.Context(), spec)
		require.NoError(r, err)
		r.records.change(func() { r.records.byMAC[record.Node] = record })
		if urls = append(urls, record.ISOURL(r.url)); spec.Method == MethodIPXE {
			urls[len(urls)-1] = r.url + "/" + record.Node + "/" + bootISOName
		}
	}
	return urls
}

func TestRangesOfAllDiscsShareOneQueryASecond(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	advance, random := r.withClock(), rand.New(rand.NewPCG(1, 2))
	whole := map[string]string{}
	for _, url := range r.bootEachKindOfDisc() {
		whole[url] = r.get(url)
	}
	r.queries()
	for _, queries := range []int{len(whole), 1, 1} {
		for url, content := range whole {
			for range 25 {
				from := random.IntN(150_000)
				to := from + random.IntN(70_000)
				require.Equal(t, content[from:to+1], r.request(http.MethodGet, url, fmt.Sprintf("%d-%d", from, to)).body)
			}
		}
		assert.Equal(t, queries, r.queries())
		advance(trustTime)
	}
}

func TestADiscEndsWithItsBoot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	advance := r.withClock()
	urls := r.bootEachKindOfDisc()
	for _, url := range urls {
		require.Equal(t, http.StatusPartialContent, r.rangeStatus(url))
	}
	r.records.change(func() { clear(r.records.byMAC) })
	assert.Equal(t, http.StatusNotFound, r.status(urls[0]), "a request without a range asks at once")
	assert.Equal(t, http.StatusNotFound, r.rangeStatus(urls[0]))
	advance(trustTime)
	for _, url := range urls {
		assert.Equal(t, http.StatusNotFound, r.rangeStatus(url))
	}
}

func TestADiscIsNotServedWhileItsBootCannotBeChecked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	advance := r.withClock()
	url := r.boot(r.spec(MethodISO)).ISOURL(r.url)
	require.Equal(t, http.StatusPartialContent, r.rangeStatus(url))
	r.records.change(func() { r.records.outages = 1 })
	advance(trustTime)
	assert.Equal(t, http.StatusServiceUnavailable, r.rangeStatus(url))
	assert.Equal(t, http.StatusPartialContent, r.rangeStatus(url))
}

func TestAMilestoneIsReportedOnlyWhileItIsNotStored(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	advance := r.withClock()
	record := r.boot(r.spec(MethodISO))
	url := record.ISOURL(r.url)
	store := func(reached ...Milestone) {
		record.Reached, record.Revision = reached, record.Revision+1
		r.records.change(func() { r.records.byMAC[testMAC] = record })
		advance(trustTime)
		require.Equal(t, http.StatusPartialContent, r.rangeStatus(url))
		require.Equal(t, http.StatusPartialContent, r.rangeStatus(url))
	}
	store(MilestoneISOProbed)
	assert.Empty(t, r.records.milestones())
	store() // as after a reset of the machine
	assert.Equal(t, []Milestone{MilestoneISOProbed}, r.records.milestones())
}

func TestADiscWhoseFilesAreEvictedFetchesThemAgain(t *testing.T) {
	t.Parallel()
	r, folder := newRig(t), t.TempDir()
	var err error
	r.config.Cache, err = cache.Open(cache.Config{Dir: folder})
	require.NoError(t, err)
	t.Cleanup(r.config.Cache.Close)
	r.withClock()
	url := r.boot(r.spec(MethodISO)).ISOURL(r.url)
	before := r.request(http.MethodGet, url, "0-")
	require.NoError(t, os.RemoveAll(folder))
	assert.Equal(t, before.body, r.request(http.MethodGet, url, "0-").body)
	assert.DirExists(t, folder)
}
