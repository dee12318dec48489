package ipmi

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASerialNumberIsFoundOnceAllOfItIsRead(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		area, want := []byte{1, 0, 0}, ""
		for range fruSerialField + 1 {
			want = strings.Repeat("x", 2+random.IntN(30))
			area = append(append(area, fruTextType|byte(len(want))), want...)
		}
		_, complete := textIn(area[:random.IntN(len(area))], fruSerialField)
		require.False(t, complete)
		serial, complete := textIn(area, fruSerialField)
		require.True(t, complete)
		require.Equal(t, want, serial)

		for i := range area {
			area[i] = byte(random.Uint32())
		}
		require.NotPanics(t, func() { textIn(area, fruSerialField) })
	}
}

func TestAProductAreaWithoutASerialNumberInText(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string][]byte{
		"it ends early": {0xc0, fruEndOfFields},
		"it is binary":  {0xc0, 0xc0, 0xc0, 0xc0, 0x02, 1, 2},
	} {
		serial, complete := textIn(append([]byte{1, 0, 0}, fields...), fruSerialField)
		assert.True(t, complete, name)
		assert.Empty(t, serial, name)
	}
}
