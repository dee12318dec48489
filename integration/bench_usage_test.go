//go:build bench

package integration

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// usage is what processes take, as Linux counts it.
type usage struct {
	// cpu includes children that have ended, such as PostgreSQL's closed backends.
	cpu time.Duration
	// pss counts a shared page once, divided among those who share it. Like peak, it is in MiB.
	pss, peak float64
}

const clockTick = 10 * time.Millisecond

// procStat returns the fields of /proc/PID/stat from the third on, or nil for a process that has gone.
func procStat(pid string) []string {
	text, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return nil
	}
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
}

func procMiB(pid int, file, name string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib) // 0 for a process that has gone
	return kib / 1024
}

func usageOf(pid int) usage {
	used := usage{pss: procMiB(pid, "smaps_rollup", "Pss"), peak: procMiB(pid, "status", "VmHWM")}
	if stat := procStat(strconv.Itoa(pid)); stat != nil {
		for _, field := range stat[11:15] {
			ticks, _ := strconv.Atoi(field)
			used.cpu += time.Duration(ticks) * clockTick
		}
	}
	return used
}

// ownCPU is that of the simulator and the clients, without the processes that they have started.
func ownCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // It fails only for a bad argument.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// usageBelow sums a process's descendants: for unironic, its private PostgreSQL.
func usageBelow(pid int) (sum usage) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		child, err := strconv.Atoi(process.Name())
		if stat := procStat(process.Name()); err != nil || stat == nil || stat[1] != strconv.Itoa(pid) {
			continue
		}
		own, below := usageOf(child), usageBelow(child)
		sum.cpu += own.cpu + below.cpu
		sum.pss += own.pss + below.pss
	}
	return sum
}

// filesIn counts what a data folder holds beside the database.
func filesIn(b *testing.B, folder string) (files int, bytes int64) {
	require.NoError(b, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if path == filepath.Join(folder, "postgres") {
			return filepath.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files, bytes = files+1, bytes+info.Size()
		}
		return err
	}))
	return files, bytes
}
