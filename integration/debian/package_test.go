//go:build deb

package debian

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	login     = "export OS_CLIENT_CONFIG_FILE=/var/lib/unironic/clouds.yaml OS_CLOUD=unironic; "
	showState = login + "baremetal node show web-1 -f value -c provision_state"
	showPID   = "systemctl show unironic --value -p MainPID"
)

// commandsOfThePage are all its blocks but the one with the values for a real machine.
func commandsOfThePage(t *testing.T) (commands string) {
	page, err := os.ReadFile("../../docs/getting-started.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)\n```sh\n(.*?)```\n")
	for section := range strings.SplitSeq(string(page), "\n#") {
		if !strings.HasPrefix(section, "## With a real machine\n") {
			for _, found := range block.FindAllStringSubmatch(section, -1) {
				commands += found[1]
			}
		}
	}
	return commands
}

func TestGettingStartedAndThePackagesLife(t *testing.T) {
	debs, err := filepath.Glob("../../dist/unironic_*_" + runtime.GOARCH + ".deb")
	require.NoError(t, err)
	require.Len(t, debs, 1, "run make test-deb, which builds the package")
	h := boot(t, bootstrap(t, debs[0]))
	t.Log("systemd runs in the bare root")

	printed := h.run("set -x\n" + commandsOfThePage(t))
	_, afterInstalling, _ := strings.Cut(printed, "+ systemd-run")
	t.Log("+ systemd-run" + afterInstalling)
	assert.NotContains(t, printed, "did not start")
	assert.Equal(t, "active", h.run(showState))
	assert.Empty(t, h.run("pg_lsclusters --no-header; ls /etc/postgresql-common/createcluster.d"))
	assert.NotRegexp(t, `(?m)^grub-(pc|efi|efi-amd64|efi-arm64)$`, h.run(`dpkg-query -W -f '${Package}\n'`))
	assert.Equal(t, "enabled", h.run("systemctl is-enabled unironic"))
	assert.Empty(t, h.run("dpkg --verify unironic | grep -v /etc/default/unironic || true"))

	t.Log("root restores a backup, and changes the key")
	h.run(`unironic backup backup.sql; systemctl stop unironic; mv /var/lib/unironic/postgres postgres.old
		unironic restore backup.sql; unironic rekey; systemctl start unironic`)
	assert.Equal(t, "active", h.run(showState))

	t.Log("a bad setting fails the restart")
	h.run("cp /etc/default/unironic settings; echo UNIRONIC_DEFAULT_INTERFACE=boot=none >>/etc/default/unironic")
	_, err = h.try("systemctl restart unironic")
	require.Error(t, err)
	h.run("cp settings /etc/default/unironic; systemctl restart unironic")

	t.Log("upgrade")
	before := h.run(showPID)
	h.run(`dpkg-deb -R unironic_*.deb newer; sed -i 's/^Version: .*/&+1/' newer/DEBIAN/control
		dpkg-deb -Znone -b newer newer.deb; apt install ./newer.deb; cmp settings /etc/default/unironic`)
	assert.NotEqual(t, before, h.run(showPID))
	assert.Equal(t, "active", h.run(showState))

	t.Log("a disabled service stays so")
	h.run("systemctl disable --now unironic; apt install --reinstall ./newer.deb")
	assert.Equal(t, "0", h.run(showPID))
	h.run("systemctl enable --now unironic; systemctl stop unironic-sim")

	t.Log("remove")
	h.run("apt remove unironic; cmp settings /etc/default/unironic; test ! -e /usr/bin/unironic")
	assert.Empty(t, h.run(`grep -ls "^Uid:.$(id -u unironic)\b" /proc/[0-9]*/status || true`), "its processes")
	assert.NotRegexp(t, `Remv postgresql-\d`, h.run("apt-get autoremove --simulate"))

	t.Log("purge, and install again")
	assert.Contains(t, h.run("apt purge unironic"), "/var/lib/unironic and the user unironic are kept")
	assert.Empty(t, h.run("find /etc -name '*unironic*'"))
	h.run("apt install ./newer.deb")
	assert.Equal(t, "active", h.run(showState))
}
