package local

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// hasDescriptorPaths says whether /proc gives every open folder a name.
const hasDescriptorPaths = true

func signalWhenOrphaned(attributes *syscall.SysProcAttr, signal syscall.Signal) {
	attributes.Pdeathsig = signal
}

// commandLine returns a process's arguments, or none if the process does not exist.
func commandLine(_ context.Context, pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(string(text), "\x00")
}
