package cache

import (
	"os"
	"sync"
	"sync/atomic"
)

// loans are the open files that short reads share. Each is lent for at most freeSpaceInterval, and then opened again,
// so that its use is noted and its eviction takes effect.
type loans struct {
	mu    sync.Mutex
	bySum map[string]*Loan
}

// Loan is an open file with several readers.
type Loan struct {
	file *os.File
	// holders includes the cache, for as long as it lends the file.
	holders atomic.Int64
}

// ReadAt implements io.ReaderAt.
func (l *Loan) ReadAt(p []byte, offset int64) (int, error) { return l.file.ReadAt(p, offset) }

// Close must be called once for each Borrow.
func (l *Loan) Close() error {
	if l.holders.Add(-1) > 0 {
		return nil
	}
	return l.file.Close()
}

// Borrow is Open for a caller that comes back many times a second. It fetches nothing.
func (c *Cache) Borrow(pin Pin) (loan *Loan, found bool) {
	c.loans.mu.Lock()
	defer c.loans.mu.Unlock()
	if loan = c.loans.bySum[pin.SHA256]; loan == nil {
		file, err := c.disk.open(pin)
		if err != nil { // Open will say why.
			return nil, false
		}
		if loan = (&Loan{file: file}); c.lifetime.Err() == nil {
			loan.holders.Add(1)
			c.loans.bySum[pin.SHA256] = loan
		}
	}
	loan.holders.Add(1)
	return loan, true
}

// end has each file closed by the last of its present readers.
func (l *loans) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, loan := range l.bySum {
		_ = loan.Close() // Nothing was written.
	}
	clear(l.bySum)
}
