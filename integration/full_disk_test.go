package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (h *host) useDiskImage(image sim.File) {
	h.set(object{"/deploy_interface": "direct", "/instance_info": object{
		"image_source": image.URL, "image_checksum": image.SHA256, "image_disk_format": "raw",
	}})
}

func TestDeploysGoOnOnADiskSmallerThanTheCache(t *testing.T) {
	t.Parallel()
	disk := dbtest.SmallDisk(t, 16<<20)
	s := startSite(t, "--data-dir", disk.Dir, "--image-download-source", "local")
	for i := range byte(3) {
		image := s.rack.Publish(fmt.Sprint(i, ".raw"), bytes.Repeat([]byte{i}, 7<<20))
		h := s.availableHost(sim.MachineConfig{})
		h.useDiskImage(image)
		h.run("active", "active")
		assert.Equal(t, image.SHA256, h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
	}
	assert.GreaterOrEqual(t, disk.Free(), int64(4<<20))

	h := s.availableHost(sim.MachineConfig{})
	h.useDiskImage(s.rack.Publish("large.raw", make([]byte, 13<<20)))
	h.Intercept(func(call sim.Call) sim.Verdict {
		assert.Empty(t, call.Command, "the machine was touched")
		return sim.Proceed
	})
	lastError := h.run("active", "deploy failed").LastError
	for _, words := range []string{"unironic's own disk", "13.0 MiB", "of 16.0 MiB"} {
		assert.Contains(t, lastError, words)
	}
	h.explains("This service itself could not do the work")
}

func TestThePrivateDatabaseOutlivesAFullDisk(t *testing.T) {
	t.Parallel()
	disk := dbtest.SmallDisk(t, 128<<20)
	s := newSite(t, "", sim.Config{}, "--data-dir", disk.Dir)
	server := s.serve().start()
	h := s.availableHost(sim.MachineConfig{})
	server.stop()

	// As a release leaves it whose cache took all the space.
	disk.Fill(0)
	cached := filepath.Join(disk.Dir, "cache", strings.Repeat("a", 64))
	require.NoError(t, os.Rename(filepath.Join(disk.Dir, "filler"), cached))
	server.start()
	assert.NoFileExists(t, cached)

	// Another program takes all the space, and PostgreSQL panics when it needs its next WAL file.
	sockets, err := os.Open(filepath.Join(disk.Dir, "postgres", "run")) // Its own path is too long for a socket.
	require.NoError(t, err)
	defer sockets.Close()
	url := fmt.Sprintf("postgres://unironic@/postgres?host=/proc/self/fd/%d", sockets.Fd())
	await.Until(t, func() error {
		disk.Fill(0)
		if conn, err := pgx.Connect(t.Context(), url); err == nil {
			_, _ = conn.Exec(t.Context(), `SELECT pg_logical_emit_message(true, 'test', repeat('x', 17000000))`)
			_ = conn.Close(t.Context())
		}
		return await.Check(strings.Contains(server.output.String(), "once its disk has room"), "PostgreSQL runs on")
	})
	s.expect(503, "GET", h.path(""), nil)

	disk.Unfill()
	h.settle("available")
	h.deployDisk()
}
