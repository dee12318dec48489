package cache

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/internal/openfiles"
)

const (
	mib = 1 << 20
	// A disk of smallDisk bytes has a reserve of smallReserve, which leaves the cache 12 MiB.
	smallDisk, smallReserve = 16 * mib, 4 * mib
)

// sizedOrigin serves /NAME/MIB, with its length or without.
func sizedOrigin(t *testing.T, announce bool) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		name, size, _ := strings.Cut(r.URL.Path[1:], "/")
		count, _ := strconv.Atoi(size)
		if announce {
			w.Header().Set("Content-Length", strconv.Itoa(count*mib))
		}
		chunk := bytes.Repeat([]byte(name[:1]), mib)
		for range count {
			_, _ = w.Write(chunk)
		}
	})
}

func cacheOn(t *testing.T, disk *dbtest.Disk) *testCache {
	return newCache(t, Config{Dir: filepath.Join(disk.Dir, "cache")})
}

func withAndWithoutLength(t *testing.T, test func(t *testing.T, disk *dbtest.Disk, url string, announced bool)) {
	t.Parallel()
	for _, announced := range []bool{true, false} {
		t.Run(fmt.Sprint("length announced ", announced), func(t *testing.T) {
			t.Parallel()
			test(t, dbtest.SmallDisk(t, smallDisk), sizedOrigin(t, announced), announced)
		})
	}
}

func TestUnusedFilesGoBeforeTheDiskFills(t *testing.T) {
	withAndWithoutLength(t, func(t *testing.T, disk *dbtest.Disk, url string, _ bool) {
		c := cacheOn(t, disk)
		open, err := c.Open(t.Context(), c.pin(t, url+"/a/4"))
		require.NoError(t, err)
		defer open.Close()
		c.pin(t, url+"/b/4")
		last := c.pin(t, url+"/c/7")
		assert.ElementsMatch(t, []string{filepath.Base(open.Name()), last.SHA256}, c.files(t),
			"the older file stays, since removing an open one frees nothing")
		assert.GreaterOrEqual(t, disk.Free(), int64(smallReserve))

		_, err = c.Pin(t.Context(), url+"/d/10")
		require.ErrorIs(t, err, ErrNoRoom)
		assert.ErrorIs(t, err, ErrUnavailable, "it fits once the reader is done")
	})
}

func TestAFileThatCannotFitFailsWithTheFigures(t *testing.T) {
	withAndWithoutLength(t, func(t *testing.T, disk *dbtest.Disk, url string, announced bool) {
		c := cacheOn(t, disk)
		small := c.pin(t, url+"/a/1")
		_, err := c.Pin(t.Context(), url+"/b/13")
		require.ErrorIs(t, err, ErrNoRoom)
		assert.NotErrorIs(t, err, ErrUnavailable)
		for _, words := range []string{"unironic's own disk", c.disk.dir, "of 16.0 MiB", "can hold 12.0 MiB"} {
			assert.ErrorContains(t, err, words)
		}
		if announced {
			assert.Equal(t, []string{small.SHA256}, c.files(t), "nothing is evicted in vain")
		}
		assert.GreaterOrEqual(t, disk.Free(), int64(smallDisk-mib))
	})
}

func TestDownloadsOfSeveralProcessesTakeTurnsOnASmallDisk(t *testing.T) {
	withAndWithoutLength(t, func(t *testing.T, disk *dbtest.Disk, url string, _ bool) {
		caches := []*testCache{cacheOn(t, disk), cacheOn(t, disk)}
		var downloads sync.WaitGroup
		for i, name := range "abcdef" {
			downloads.Go(func() {
				pin, err := caches[i%2].Pin(t.Context(), fmt.Sprintf("%s/%c/7", url, name))
				assert.NoError(t, err)
				assert.EqualValues(t, 7*mib, pin.Size)
			})
		}
		downloads.Wait()
		assert.GreaterOrEqual(t, disk.Free(), int64(smallReserve))
	})
}

func TestAnIdleCacheYieldsToAnotherProgram(t *testing.T) {
	t.Parallel()
	disk, url := dbtest.SmallDisk(t, smallDisk), sizedOrigin(t, true)
	c := cacheOn(t, disk)
	c.pin(t, url+"/a/5")
	newer := c.pin(t, url+"/b/5")
	require.NoError(t, os.WriteFile(filepath.Join(disk.Dir, "other"), make([]byte, 5*mib), 0o600))
	require.Eventually(t, func() bool { return disk.Free() >= smallReserve }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, []string{newer.SHA256}, c.files(t))
}

func TestADownloadStopsWhenAnotherProgramTakesItsRoom(t *testing.T) {
	t.Parallel()
	disk := dbtest.SmallDisk(t, smallDisk)
	c := cacheOn(t, disk)
	_, err := c.Pin(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(10*mib))
		_, _ = w.Write(make([]byte, mib))
		assert.Eventually(t, func() bool { return disk.Free() < smallDisk }, time.Minute, time.Millisecond)
		assert.NoError(t, os.WriteFile(filepath.Join(disk.Dir, "other"), make([]byte, 5*mib), 0o600))
		_, _ = w.Write(make([]byte, 9*mib))
	}))
	require.ErrorIs(t, err, ErrNoRoom)
	assert.Empty(t, c.files(t))
}

func TestFilesThatFitOnlyOneByOneAreRefusedTogether(t *testing.T) {
	t.Parallel()
	c, url := cacheOn(t, dbtest.SmallDisk(t, smallDisk)), sizedOrigin(t, true)
	a, b := c.pin(t, url+"/a/7"), c.pin(t, url+"/b/7")
	assert.NoError(t, c.CheckRoomForAll([]Pin{a, a}))
	assert.ErrorContains(t, c.CheckRoomForAll([]Pin{a, b}), "together (14.0 MiB)")
}

func TestYieldingSpaceRemovesOnlyTheCachesOwnFiles(t *testing.T) {
	t.Parallel()
	disk := dbtest.SmallDisk(t, smallDisk)
	for _, name := range []string{strings.Repeat("a", 64), partialPrefix + "crashed", "notes.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(disk.Dir, name), make([]byte, mib), 0o600))
	}
	disk.Fill(0)
	require.NoError(t, YieldSpace(disk.Dir, zerolog.Nop()))
	assert.EqualValues(t, 2*mib, disk.Free())
	assert.FileExists(t, filepath.Join(disk.Dir, "notes.txt"))
	assert.NoError(t, YieldSpace(filepath.Join(disk.Dir, "missing"), zerolog.Nop()))
}

func TestDownloadsQueueForTheirSockets(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.LessOrEqual(t, open.Add(1), int32(openfiles.MinGateFiles/2), "each has a socket and a file")
		w.(http.Flusher).Flush()
		time.Sleep(time.Millisecond)
		open.Add(-1)
		_, _ = w.Write([]byte(r.URL.Path))
	})
	c := newCache(t, Config{Sockets: openfiles.NewGate(openfiles.MinGateFiles)})
	var downloads sync.WaitGroup
	for i := range 30 {
		downloads.Go(func() {
			pin, err := c.Pin(t.Context(), fmt.Sprint(url, "/", i))
			assert.NoError(t, err)
			assert.Equal(t, pinOf(fmt.Append(nil, "/", i)).SHA256, pin.SHA256)
		})
	}
	downloads.Wait()
}
