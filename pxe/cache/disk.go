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
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"unironic/internal/redact"
)

const (
	partialPrefix = "partial-"
	maxClaimAhead = 8 << 20
)

var storedName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// disk is a folder of files named for their SHA-256. The folder is the only index, so processes that share it need no
// other agreement: a file's modification time is its last use, a lock on it means that it is open, and the length of a
// partial file is the room that its download has claimed.
type disk struct {
	dir   string
	limit int64

	// mu lets one goroutine at a time claim or make room.
	mu sync.Mutex
	// priorities has the files that are not to be evicted first, by name.
	priorities atomic.Pointer[map[string]Priority]
}

func openDisk(dir string, limit int64) (*disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d := &disk{dir: dir, limit: limit}
	_, err := d.trim()
	return d, err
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
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	_ = os.Chtimes(path, time.Time{}, time.Now()) // If either fails, the file is only evicted sooner.
	return file, nil
}

func (d *disk) holds(pin Pin) bool {
	file, err := d.open(pin)
	return err == nil && file.Close() == nil
}

// store copies content into the folder. size is negative when the origin did not announce it; atLeast is then what is
// known of it.
func (d *disk) store(content io.Reader, size, atLeast int64) (Pin, error) {
	file, err := d.createPartial()
	if err != nil {
		return Pin{}, err
	}
	defer func() {
		_ = os.Remove(file.Name()) // Gone already, unless the download failed.
		_ = file.Close()
	}()
	download := &partial{disk: d, file: file, sizeKnown: size >= 0}
	if err := download.claim(max(size, atLeast)); err != nil {
		return Pin{}, err
	}
	hash := sha256.New()
	written, err := io.CopyBuffer(io.MultiWriter(download, hash), content, make([]byte, 256<<10))
	if err != nil {
		return Pin{}, err
	}
	if size >= 0 && written != size {
		return Pin{}, retryable{fmt.Errorf("got %d bytes of a file of %d", written, size)}
	}
	pin := Pin{Size: written, SHA256: hex.EncodeToString(hash.Sum(nil))}
	return pin, d.blameIfFull(download.keep(filepath.Join(d.dir, pin.SHA256)))
}

// createPartial makes the file for a download. It stays locked while open, so a survey can tell it from one left by a
// crash.
func (d *disk) createPartial() (file *os.File, err error) {
	err = d.evictWhileFull(func() error {
		if err := os.MkdirAll(d.dir, 0o700); err != nil { // People clear a cache by deleting its folder.
			return err
		}
		file, err = os.CreateTemp(d.dir, partialPrefix)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// partial is a running download. Writing to it claims room for the bytes written.
type partial struct {
	disk             *disk
	file             *os.File
	sizeKnown        bool
	claimed, written int64
}

func (p *partial) Write(data []byte) (int, error) {
	// Another program may have taken the room since it was claimed.
	if end := p.written + int64(len(data)); end > p.claimed || p.disk.isLow() {
		if err := p.claim(max(end, p.claimed)); err != nil {
			return 0, err
		}
	}
	err := p.disk.evictWhileFull(func() error {
		_, err := p.file.WriteAt(data, p.written)
		return err
	})
	if err != nil {
		return 0, err
	}
	p.written += int64(len(data))
	return len(data), nil
}

// claim makes room for a file of size bytes. If there is none it gives up what it has at once, so that two downloads
// do not both fail for the other's sake.
func (p *partial) claim(size int64) error {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	// A file of unknown size claims a little ahead, to spare a survey for each write.
	if !p.sizeKnown && size > p.claimed && p.claimExactly(size+min(size/16, maxClaimAhead)) == nil {
		return nil
	}
	err := p.claimExactly(size)
	if err != nil {
		_ = p.file.Truncate(0) // The caller removes it.
	}
	return err
}

func (p *partial) claimExactly(size int64) error {
	if size > p.disk.limit {
		return noRoom{fmt.Errorf("the file is larger than the whole cache (%d bytes): raise --cache-size", p.disk.limit)}
	}
	if err := p.file.Truncate(size); err != nil {
		return p.disk.blameIfFull(err)
	}
	p.claimed = size
	return p.disk.makeRoomFor(p)
}

func (p *partial) keep(final string) error {
	if err := errors.Join(p.file.Truncate(p.written), p.file.Sync()); err != nil {
		return err
	}
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	if err := os.Rename(p.file.Name(), final); err != nil {
		return err
	}
	_ = os.Chtimes(final, time.Time{}, time.Now()) // The kernel's own stamp is too coarse to order by.
	return syscall.Flock(int(p.file.Fd()), syscall.LOCK_UN)
}
