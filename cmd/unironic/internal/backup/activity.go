package backup

import (
	"io"
	"sync"
	"time"
)

// activity is how long a program has left its input and output alone. Time spent waiting for those does not count.
type activity struct {
	in  io.Reader
	out io.Writer

	mutex     sync.Mutex
	transfers int
	last      time.Time
}

func (a *activity) Read(buffer []byte) (int, error) {
	a.note(1)
	defer a.note(-1)
	return a.in.Read(buffer)
}

func (a *activity) Write(buffer []byte) (int, error) {
	a.note(1)
	defer a.note(-1)
	return a.out.Write(buffer)
}

func (a *activity) note(change int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.transfers, a.last = a.transfers+change, time.Now()
}

func (a *activity) quietFor() time.Duration {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.transfers > 0 {
		return 0
	}
	return time.Since(a.last)
}
