//go:build !linux

package local

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

const hasDescriptorPaths = false

// signalWhenOrphaned has no equivalent here: the next start stops the orphan.
func signalWhenOrphaned(*syscall.SysProcAttr, syscall.Signal) {}

func commandLine(ctx context.Context, pid int) []string {
	text, _ := exec.CommandContext(ctx, "ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
	return strings.Fields(string(text))
}
