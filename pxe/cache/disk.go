package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"unironic/internal/redact"
)

const partialPrefix = "partial-"

var storedName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// disk is a folder of files named for their SHA-256. A file's modification time is its last use.
// The folder is the only index, so processes that share it need no other agreement.
type disk struct {
	dir   string
	limit int64

	mu       sync.Mutex
	stored   int64 // bytes in whole files, as of the last sweep
	reserved int64 // bytes promised to this process's running downloads
}

func openDisk(dir string, limit int64) (*disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d := &disk{dir: dir, limit: limit}
	return d, d.sweep()
}

func pinOf(content []byte) Pin {
	sum := sha256.Sum256(content)
	return Pin{Size: int64(len(content)), SHA256: hex.EncodeToString(sum[:])}
}

func (d *disk) open(pin Pin) (*os.File, error) {
	if !storedName.MatchString(pin.SHA256) {
		return nil, fmt.Errorf("the pin of %s has no valid SHA-256", redact.URL(pin.URL))
	}
	path := filepath.Join(d.dir, pin.SHA256)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || info.Size() != pin.Size {
		_ = file.Close()
		return nil, fmt.Errorf("the cached file %s is damaged: %w", path, fs.ErrNotExist)
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // If this fails, the file is only evicted sooner.
	return file, nil
}

func (d *disk) holds(pin Pin) bool {
	file, err := d.open(pin)
	return err == nil && file.Close() == nil
}

// store copies content into the folder. size is negative when the origin did not announce it.
func (d *disk) store(content io.Reader, size int64) (Pin, error) {
	file, err := d.createPartial()
	if err != nil {
		return Pin{}, err
	}
	space := &reservation{disk: d}
	defer func() {
		_ = os.Remove(file.Name()) // Gone already, unless the download failed.
		_ = file.Close()
		space.release()
	}()
	if err := space.growTo(size); err != nil {
		return Pin{}, err
	}
	hash := sha256.New()
	written, err := io.CopyBuffer(io.MultiWriter(space, file, hash), content, make([]byte, 256<<10))
	if err != nil {
		return Pin{}, err
	}
	if size >= 0 && written != size {
		return Pin{}, retryable{fmt.Errorf("got %d bytes of a file of %d", written, size)}
	}
	if err := file.Sync(); err != nil {
		return Pin{}, err
	}
	pin := Pin{Size: written, SHA256: hex.EncodeToString(hash.Sum(nil))}
	return pin, space.keep(file.Name(), filepath.Join(d.dir, pin.SHA256))
}

// createPartial makes the file for a download. It stays locked while open, so sweep can tell it from one left by a
// crash.
func (d *disk) createPartial() (*os.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := os.MkdirAll(d.dir, 0o700); err != nil { // People clear a cache by deleting its folder.
		return nil, err
	}
	if err := d.sweep(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(d.dir, partialPrefix)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// sweep removes abandoned downloads, then the least recently used files until the rest fit.
// Removing a file does not disturb those who have it open.
func (d *disk) sweep() error {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	d.stored = 0
	for _, entry := range entries {
		info, err := entry.Info()
		switch {
		case err != nil: // Another process has just removed it.
		case storedName.MatchString(entry.Name()):
			files = append(files, info)
			d.stored += info.Size()
		case strings.HasPrefix(entry.Name(), partialPrefix) && info.Size() > 0: // An empty one may not be locked yet.
			removeIfUnlocked(filepath.Join(d.dir, entry.Name()))
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		if d.stored+d.reserved <= d.limit {
			break
		}
		if err := os.Remove(filepath.Join(d.dir, file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		d.stored -= file.Size()
	}
	return nil
}

func removeIfUnlocked(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = os.Remove(path) // The next sweep tries again.
	}
}

// reservation is one download's share of the limit. Writing to it claims room for the bytes written.
type reservation struct {
	disk    *disk
	size    int64
	written int64
}

func (r *reservation) Write(p []byte) (int, error) {
	r.written += int64(len(p))
	if err := r.growTo(r.written); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *reservation) growTo(size int64) error {
	if size <= r.size {
		return nil
	}
	d := r.disk
	if size > d.limit {
		return fmt.Errorf("the file is larger than the whole cache (%d bytes): raise --cache-size", d.limit)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reserved-r.size+size > d.limit {
		return retryable{fmt.Errorf("other downloads fill the cache (%d bytes): wait, or raise --cache-size", d.limit)}
	}
	d.reserved += size - r.size
	r.size = size
	if d.stored+d.reserved > d.limit {
		return d.sweep()
	}
	return nil
}

// keep turns the reserved room into a stored file in one step, so that no sweep counts it twice.
func (r *reservation) keep(partial, final string) error {
	d := r.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := os.Rename(partial, final); err != nil {
		return err
	}
	_ = os.Chtimes(final, time.Time{}, time.Now()) // The kernel's own stamp is too coarse to order by.
	d.stored += r.size
	d.reserved -= r.size
	r.size = 0
	return nil
}

func (r *reservation) release() {
	r.disk.mu.Lock()
	defer r.disk.mu.Unlock()
	r.disk.reserved -= r.size
	r.size = 0
}
