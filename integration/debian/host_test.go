//go:build deb

package debian

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// host is a booted Debian root.
type host struct {
	t *testing.T
	// systemd is its first process, by the id that it has outside.
	systemd string
}

// bootstrap makes a root that has only apt and systemd installed. The package is in /root, and all that it and the client
// need is in apt's cache.
func bootstrap(t *testing.T, deb string) string {
	root := filepath.Join(t.TempDir(), "root")
	printed, err := exec.CommandContext(t.Context(), "mmdebstrap", "--variant=apt", "--include=systemd-sysv,dbus",
		"--dpkgopt=force-unsafe-io", "--customize-hook=copy-in "+deb+" /root", cmp.Or(os.Getenv("SUITE"), "bookworm"),
		root).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	printed, err = exec.CommandContext(t.Context(), "chroot", root, "sh", "-c",
		"apt-get update -qq && "+
			"apt-get install -qq --download-only --no-install-recommends /root/*.deb python3-ironicclient",
	).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	// This stands for the user who answers apt's questions.
	answers := []byte("APT::Get::Assume-Yes true;\nAcquire::Retries 0;\n")
	require.NoError(t, os.WriteFile(root+"/etc/apt/apt.conf.d/99answers", answers, 0o644))
	return root
}

func boot(t *testing.T, root string) *host {
	name := "unironic-" + strconv.Itoa(os.Getpid())
	container := exec.CommandContext(context.WithoutCancel(t.Context()), "systemd-nspawn", "--boot", "--quiet",
		"--directory", root, "--private-network", "--register=no", "--keep-unit", "--link-journal=no",
		"--machine", name, "--console=pipe", "--timezone=off")
	container.Stderr = t.Output()
	require.NoError(t, container.Start())
	h := &host{t: t}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := h.try("journalctl --no-pager -n 60 -u unironic -u unironic-sim")
			t.Log(log)
		}
		_ = container.Process.Signal(syscall.SIGTERM) // It shuts the container down.
		_ = container.Wait()
	})
	await.Until(t, func() error {
		child, _ := exec.Command("pgrep", "-x", "systemd", "-P", strconv.Itoa(container.Process.Pid)).Output()
		h.systemd = strings.TrimSpace(string(child))
		state, _ := h.try("systemctl is-system-running")
		return await.Check(state == "running" || state == "degraded", "systemd says: %s", state)
	})
	return h
}

// try runs a script as root in /root, up to the first command that fails.
func (h *host) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "nsenter", "--all", "--root", "--wd", "--target", h.systemd,
		"bash", "-euo", "pipefail", "-c", "cd; "+script)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"}
	printed, err := command.CombinedOutput()
	return strings.TrimSpace(string(printed)), err
}

func (h *host) run(script string) string {
	h.t.Helper()
	printed, err := h.try(script)
	require.NoError(h.t, err, "%s\n%s", script, printed[max(0, len(printed)-6000):])
	return printed
}
