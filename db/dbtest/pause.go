package dbtest

import (
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// Pause stops every process of the server, as a frozen virtual machine or disk does, until resume is called or the
// test ends. Connections stay open, and new ones are accepted by the kernel and never answered.
func (s *Server) Pause() (resume func()) {
	s.t.Helper()
	require.NotNil(s.t, s.running, "cannot pause a stopped server")
	postmaster := s.running.PID()
	require.NoError(s.t, syscall.Kill(postmaster, syscall.SIGSTOP))
	paused := []int{postmaster}
	resume = sync.OnceFunc(func() {
		for _, pid := range paused {
			_ = syscall.Kill(pid, syscall.SIGCONT) // fails only if it has gone
		}
	})
	s.t.Cleanup(resume)
	processes, err := procfs.AllProcs()
	require.NoError(s.t, err)
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PPID == postmaster {
			_ = syscall.Kill(process.PID, syscall.SIGSTOP)
			paused = append(paused, process.PID)
		}
	}
	return resume
}
