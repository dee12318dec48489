package connection

import (
	"sync/atomic"
	"time"
)

// A burst is burstUses uses of a pool within burstTime. It is over once that time has passed without another. Replacing
// connections after a shorter pause would have each wave of work plan all its statements anew.
const (
	burstUses = 500
	burstTime = 15 * time.Second
)

// burstMeter tells when a pool was last busy. It is safe for concurrent use.
type burstMeter struct {
	uses               atomic.Int64
	countedAt, burstAt moment
}

// count notes a use, and returns the time since the last burst, or else since the process began.
func (m *burstMeter) count() time.Duration {
	if m.uses.Add(1)%burstUses == 0 {
		if m.countedAt.age() < burstTime {
			m.burstAt.setNow()
		}
		m.countedAt.setNow()
	}
	return m.burstAt.age()
}
