// Package diskspace measures a file system, and says how much of it the download cache must leave free.
package diskspace

import (
	"errors"
	"fmt"
	"syscall"
)

const (
	// minReserve is two of PostgreSQL's WAL segments.
	minReserve = 32 << 20
	// MaxReserve is the reserve of every disk of 5 GiB or more.
	MaxReserve = 512 << 20
)

// Usage is a file system's size in bytes, and how many of them a user other than root can still write.
type Usage struct{ Total, Free int64 }

// Of measures the file system that holds path. Total is zero for one that does not tell its size.
func Of(path string) (Usage, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return Usage{}, fmt.Errorf("measure the disk of %s: %w", path, err)
	}
	block := int64(stat.Bsize) //nolint:unconvert // its type differs between systems
	return Usage{Total: int64(stat.Blocks) * block, Free: int64(stat.Bavail) * block}, nil
}

// Reserve is the free space to leave for the database and the rest of the host: a tenth of the disk, within bounds.
func (u Usage) Reserve() int64 { return min(max(u.Total/10, minReserve), MaxReserve, u.Total/4) }

// Low reports whether less than the reserve is free.
func (u Usage) Low() bool { return u.Free < u.Reserve() }

func (u Usage) String() string { return Format(u.Free) + " free of " + Format(u.Total) }

// IsFull reports whether a write failed for want of space, inodes or quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Format writes a number of bytes for people.
func Format(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	default:
		return fmt.Sprintf("%d bytes", bytes)
	}
}
