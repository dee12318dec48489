package diskspace

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheReserveIsATenthWithinBounds(t *testing.T) {
	const mib = 1 << 20
	for total, reserve := range map[int64]int64{0: 0, 64: 16, 200: 32, 1000: 100, 1 << 20: 512} {
		assert.Equal(t, reserve*mib, Usage{Total: total * mib}.Reserve(), "of %d MiB", total)
	}
}
