package db_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestALargeConfigDriveIsReadAnywhereAndEndsWithItsBoot(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	node, image := dbtest.Node(t, store, model.Active), make([]byte, 1<<20+17)
	source := rand.NewChaCha8([32]byte{})
	_, _ = source.Read(image)
	start := func(secret string) {
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, _ *model.Node) error {
			return tx.StartBoot(t.Context(), &model.Boot{NodeID: node.ID, Secret: secret, LargeConfigDrive: image})
		}))
	}
	start("first")
	drive, random := store.BootDrive(t.Context(), "first"), rand.New(source)
	for range 20 {
		from := random.IntN(len(image))
		got := make([]byte, random.IntN(len(image)-from))
		_, err := drive.ReadAt(got, int64(from))
		require.NoError(t, err)
		require.Equal(t, image[from:from+len(got)], got)
	}
	count, err := drive.ReadAt(make([]byte, 10), int64(len(image)-3))
	assert.Equal(t, 3, count)
	assert.ErrorIs(t, err, io.EOF)

	start("second")
	_, err = drive.ReadAt(make([]byte, 1), 0)
	assert.ErrorIs(t, err, db.ErrNoBoot)
}
