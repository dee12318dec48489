package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"unironic/internal/diskspace"
)

const (
	freeSpaceInterval = 500 * time.Millisecond
	crowdRecheck      = 100 * time.Millisecond
	surveyTries       = 10
	surveyPause       = 100 * time.Millisecond
)

var errTooSmall = noRoom{errors.New("raise --cache-size, or free space on unironic's disk")}

// noRoom marks an error as ErrNoRoom without changing its text.
type noRoom struct{ error }

func (n noRoom) Unwrap() []error { return []error{n.error, ErrNoRoom} }

// crowded is the failure of a download that needs room which others have claimed.
type crowded struct {
	size   int64
	others []string
}

func (crowded) Error() string   { return "other downloads take the room in unironic's cache" }
func (crowded) Unwrap() []error { return []error{ErrNoRoom, ErrUnavailable} }

// wait reports whether one of the other downloads ended before ctx did. Its pauses vary, so that two processes that
// gave way to each other do not start again together.
func (c crowded) wait(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(crowdRecheck + rand.N(crowdRecheck)):
		}
		if slices.ContainsFunc(c.others, func(path string) bool { return !isLocked(path) }) {
			return true
		}
	}
}

// survey is the folder and its disk at one moment.
type survey struct {
	usage diskspace.Usage
	// whole has the stored files, the first to be evicted first.
	whole, partials []fs.FileInfo
}

// survey also removes the downloads that a crash left.
func (d *disk) survey() (s survey, err error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return s, err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		switch {
		case err != nil: // Another process has just removed it.
		case storedName.MatchString(entry.Name()):
			s.whole = append(s.whole, info)
		case !strings.HasPrefix(entry.Name(), partialPrefix) || info.Size() == 0: // It may not be locked yet.
		case isLocked(d.pathOf(info)):
			s.partials = append(s.partials, info)
		default:
			_ = os.Remove(d.pathOf(info)) // The next survey tries again.
		}
	}
	d.sortForEviction(s.whole)
	s.usage, err = diskspace.Of(d.dir)
	return s, err
}

// surveyFor looks again before it finds that size bytes can never fit. A survey is no snapshot: it misses a file that
// another process renames meanwhile, or has removed and not yet closed, though the disk counts it.
func (d *disk) surveyFor(size int64) (survey, error) {
	for tries := 1; ; tries++ {
		s, err := d.survey()
		if err != nil || size <= s.capacity() || size > s.usage.Total-s.usage.Reserve() || tries == surveyTries {
			return s, err
		}
		time.Sleep(surveyPause)
	}
}

// spare is the disk space beyond the reserve once the running downloads are whole. It is negative if space is short.
func (s survey) spare() int64 {
	if s.usage.Total == 0 {
		return math.MaxInt64 / 2
	}
	spare := s.usage.Free - s.usage.Reserve()
	for _, file := range s.partials {
		spare -= max(file.Size()-allocated(file), 0)
	}
	return spare
}

func allocated(file fs.FileInfo) int64 {
	if stat, ok := file.Sys().(*syscall.Stat_t); ok {
		return stat.Blocks * 512
	}
	return file.Size()
}

func totalSize(files []fs.FileInfo) (size int64) {
	for _, file := range files {
		size += file.Size()
	}
	return size
}

func (d *disk) pathOf(file fs.FileInfo) string { return filepath.Join(d.dir, file.Name()) }

// isLocked reports whether any process has the file open. If it cannot tell, it says so too.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func (d *disk) isLow() bool {
	usage, err := diskspace.Of(d.dir)
	return err == nil && usage.Low()
}

// victims chooses the files to remove so that the cache fits its limit and its disk, and returns the disk space that
// is missing even then. An open file may go for the limit, which does not disturb its readers, but frees no space.
func (d *disk) victims(s survey) (files []fs.FileInfo, missing int64) {
	excess, missing := totalSize(s.whole)+totalSize(s.partials)-d.limit, -s.spare()
	for _, file := range s.whole {
		if excess <= 0 && missing <= 0 {
			break
		}
		open := isLocked(d.pathOf(file))
		if open && excess <= 0 {
			continue
		}
		files, excess = append(files, file), excess-file.Size()
		if !open {
			missing -= file.Size()
		}
	}
	return files, missing
}

func (d *disk) remove(files []fs.FileInfo) error {
	for _, file := range files {
		if err := os.Remove(d.pathOf(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// trim removes files until the rest fit, and returns their size.
func (d *disk) trim() (removed int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.survey()
	if err != nil {
		return 0, err
	}
	files, _ := d.victims(s)
	return totalSize(files), d.remove(files)
}

// makeRoomFor evicts for a download's claim, but only if that is enough. The caller holds the mutex.
func (d *disk) makeRoomFor(download *partial) error {
	s, err := d.surveyFor(download.claimed)
	if err != nil {
		return err
	}
	files, missing := d.victims(s)
	if missing <= 0 && totalSize(s.partials) <= d.limit {
		return d.remove(files)
	}
	size := diskspace.Format(download.claimed)
	if !download.sizeKnown {
		size = "at least " + size
	}
	failure := d.tooLarge("the file ("+size+")", s)
	if download.claimed > s.capacity() {
		return failure
	}
	crowd := crowded{size: download.claimed}
	for _, other := range s.partials {
		if path := d.pathOf(other); path != download.file.Name() {
			crowd.others = append(crowd.others, path)
		}
	}
	if len(crowd.others) > 0 {
		return crowd
	}
	return retryable{fmt.Errorf("machines are reading the cache's other files, and %w", failure)}
}

// capacity is what the disk could take if the cache held nothing else.
func (s survey) capacity() int64 { return s.spare() + totalSize(s.whole) + totalSize(s.partials) }

func (d *disk) tooLarge(what string, s survey) error {
	return noRoom{fmt.Errorf("unironic's own disk has no room for %s: %s has %s, of which %s must stay free, "+
		"so the cache can hold %s", what, d.dir, s.usage, diskspace.Format(s.usage.Reserve()),
		diskspace.Format(max(s.capacity(), 0)))}
}

// evictWhileFull repeats a write for as long as removing a file may help. It covers what the free space does not
// show: quotas, inodes, and a disk that filled a moment ago.
func (d *disk) evictWhileFull(write func() error) error {
	for {
		if err := write(); !diskspace.IsFull(err) || !d.evictOne() {
			return d.blameIfFull(err)
		}
	}
}

func (d *disk) evictOne() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, _ := d.survey() // It then lists no file.
	i := slices.IndexFunc(s.whole, func(file fs.FileInfo) bool { return !isLocked(d.pathOf(file)) })
	return i >= 0 && d.remove(s.whole[i:i+1]) == nil
}

func (d *disk) blameIfFull(err error) error {
	if !diskspace.IsFull(err) {
		return err
	}
	usage, _ := diskspace.Of(filepath.Dir(d.dir))
	return noRoom{fmt.Errorf("unironic's own disk is full (%s): %w", usage, err)}
}

// CheckRoomForAll fails if the disk could not hold these files together, as a boot needs them.
func (c *Cache) CheckRoomForAll(pins []Pin) error {
	var size int64
	counted := map[string]bool{}
	for _, pin := range pins {
		if !counted[pin.SHA256] {
			counted[pin.SHA256], size = true, size+pin.Size
		}
	}
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	s, err := c.disk.surveyFor(size)
	if err == nil && size > 0 && size > s.capacity() {
		return c.disk.tooLarge("the boot's files together ("+diskspace.Format(size)+")", s)
	}
	return nil // If the folder has been deleted, the files are fetched again.
}

// YieldSpace removes files from the cache in dir, if there is one, until the disk has its reserve again.
func YieldSpace(dir string, log zerolog.Logger) error {
	return (&disk{dir: dir, limit: math.MaxInt64}).yieldSpace(log)
}

func (d *disk) yieldSpace(log zerolog.Logger) error {
	if !d.isLow() {
		return nil
	}
	removed, err := d.trim()
	if removed > 0 {
		log.Warn().Str("folder", d.dir).Int64("bytes", removed).Msg("removed cached files, since the disk is nearly full")
	}
	return err
}

// watchFreeSpace yields to whatever else fills the disk, and says once when that is not enough.
func (c *Cache) watchFreeSpace() {
	for wasLow := false; ; {
		select {
		case <-c.lifetime.Done():
			return
		case <-time.After(freeSpaceInterval):
		}
		c.loans.end()
		err := c.disk.yieldSpace(c.log)
		usage, _ := diskspace.Of(c.disk.dir)
		if usage.Low() && !wasLow {
			c.log.Warn().Err(err).Str("folder", c.disk.dir).Msgf(
				"the disk is nearly full (%s) and the cache has no unused file left; downloads will fail", usage)
		}
		wasLow = usage.Low()
	}
}
