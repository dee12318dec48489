//go:build e2e || sushy

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// newDisk makes a guest's empty disk in dir, and returns its path.
func newDisk(t *testing.T, dir string) string {
	t.Helper()
	const size = 5 << 30 // the agent passes over disks under 4 GiB
	disk := filepath.Join(dir, "disk.raw")
	require.NoError(t, os.WriteFile(disk, nil, 0o600))
	require.NoError(t, os.Truncate(disk, size))
	return disk
}

func partitionOffsets(t *testing.T, disk string) []int64 {
	t.Helper()
	var listing struct {
		PartitionTable struct {
			SectorSize int64
			Partitions []struct{ Start int64 }
		}
	}
	require.NoError(t, json.Unmarshal(run(t, "sfdisk", "--json", disk), &listing))
	var offsets []int64
	for _, partition := range listing.PartitionTable.Partitions {
		offsets = append(offsets, partition.Start*listing.PartitionTable.SectorSize)
	}
	return offsets
}

// signatures names the partition tables and file systems found at the offsets.
func signatures(t *testing.T, disk string, offsets []int64) []string {
	t.Helper()
	const nothingFound = 2
	var found []string
	for _, offset := range offsets {
		output, err := exec.Command("blkid", "--probe", "--offset", strconv.FormatInt(offset, 10),
			"--match-tag", "TYPE", "--match-tag", "PTTYPE", "--output", "value", disk).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == nothingFound {
			continue
		}
		require.NoError(t, err)
		found = append(found, strings.Fields(string(output))...)
	}
	return found
}
