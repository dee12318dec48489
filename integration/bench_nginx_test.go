//go:build bench

package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// startNginx serves one file at its best: with no log, no limit on a connection's requests, and without Debian's
// tcp_nopush, which holds up the end of each range.
func startNginx(b *testing.B, content []byte) (url string) {
	folder, address := b.TempDir(), freeAddress(b)
	require.NoError(b, os.WriteFile(filepath.Join(folder, "boot.iso"), content, 0o600))
	owner, err := user.Current()
	require.NoError(b, err)
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx"
	}
	command := exec.Command(program, "-p", folder, "-e", "stderr", "-c", writeFile(b, fmt.Sprintf(`
		daemon off; user %s; pid nginx.pid; worker_processes auto; events {}
		http {
			sendfile on; access_log off; keepalive_requests 100000000;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen %s; root .; }
		}`, owner.Username, address)))
	command.Stderr = os.Stderr
	require.NoError(b, command.Start())
	b.Cleanup(func() { _, _ = command.Process.Signal(syscall.SIGTERM), command.Wait() })
	await.Until(b, func() error {
		_, err := newClient(b, "http://"+address).check(http.StatusOK, "HEAD", "/boot.iso", nil)
		return err
	})
	return "http://" + address + "/boot.iso"
}

const rangeBytes = 64 << 10

// reading is a load for wrk, which costs too little to hide the difference between two servers.
type reading struct {
	// urls are on one server, and are read in turn.
	urls        []string
	connections int
	// rangesOf is the size of the files, if they are read in random ranges.
	rangesOf int
	// pause is the mean time between a connection's requests.
	pause time.Duration
}

// run returns the requests and MiB per second. Every answer must be a success.
func (r reading) run(b *testing.B, length time.Duration) (requests, mebibytes float64) {
	var paths []string
	for _, url := range r.urls {
		paths = append(paths, strconv.Quote("/"+strings.SplitN(url, "/", 4)[3]))
	}
	script := `function done(all)
		print("total", all.requests, all.bytes, all.duration, all.errors.status + all.errors.connect + all.errors.read)
	end
	`
	if r.rangesOf > 0 {
		script += fmt.Sprintf(`local paths, size, range, turn = {%s}, %d, %d, 0
			function request()
				local from = math.random(0, math.floor((size - range) / 2048)) * 2048
				turn = turn %% #paths + 1
				return wrk.format("GET", paths[turn], {Range = string.format("bytes=%%d-%%d", from, from + range - 1)})
			end
			`, strings.Join(paths, ","), r.rangesOf, rangeBytes)
	}
	if r.pause > 0 {
		script += fmt.Sprintf(`function delay() return math.random(0, %d) end`, 2*r.pause.Milliseconds())
	}
	output, err := exec.Command("wrk", "--threads", "1", "--connections", strconv.Itoa(r.connections), "--timeout", "1m",
		"--duration", length.String(), "--script", writeFile(b, script), r.urls[0]).CombinedOutput()
	require.NoError(b, err, "%s", output)
	_, total, _ := bytes.Cut(output, []byte("\ntotal"))
	var read, microseconds, failures float64
	_, err = fmt.Sscan(string(total), &requests, &read, &microseconds, &failures)
	require.NoError(b, err, "%s", output)
	require.Zero(b, failures, "%s", output)
	return requests / microseconds * 1e6, read / (1 << 20) / microseconds * 1e6
}
