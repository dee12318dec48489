package local

import (
	"errors"
	"fmt"
	"strings"

	"unironic/internal/diskspace"
)

const (
	walSegment = 16 << 20
	// minWAL is the least that PostgreSQL accepts.
	minWAL = 2 * walSegment
)

var errDiskFull = errors.New("its disk is full")

// smallDiskSettings keep the WAL, which may otherwise grow to 1 GiB, within the space that the cache leaves free.
func (f *folder) smallDiskSettings() []string {
	usage, err := diskspace.Of(f.path)
	if err != nil || usage.Total == 0 || usage.Reserve() == diskspace.MaxReserve {
		return nil
	}
	return []string{
		fmt.Sprintf("min_wal_size=%dMB", minWAL>>20),
		fmt.Sprintf("max_wal_size=%dMB", max(minWAL, usage.Reserve()/2)>>20),
	}
}

// blameDisk adds errDiskFull to a failure that a full disk explains. PostgreSQL runs in the C locale, so its words are
// known; they also tell of quotas and inodes, which the free space does not show.
func (f *folder) blameDisk(failure error) error {
	words := strings.ToLower(failure.Error())
	said := strings.Contains(words, "no space left on device") || strings.Contains(words, "quota exceeded")
	usage, err := diskspace.Of(f.path)
	if err != nil || (!said && (usage.Total == 0 || usage.Free >= walSegment)) {
		return failure
	}
	return fmt.Errorf("%w (%s): %w", errDiskFull, usage, failure)
}
