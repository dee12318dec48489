package connection

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyManyUsesInAShortTimeAreABurst(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var meter burstMeter
		meter.countedAt.setNow()
		meter.burstAt.setNow()
		use := func(times int, gap time.Duration) (calm time.Duration) {
			for range times {
				<-time.After(gap)
				calm = meter.count()
			}
			return calm
		}
		assert.Equal(t, 2*burstUses*time.Second, use(2*burstUses, time.Second))
		assert.Zero(t, use(burstUses, time.Millisecond))
		assert.Equal(t, time.Minute, use(60, time.Second))
	})
}
