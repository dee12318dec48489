// Package realironic runs Debian's OpenStack Ironic for the tests and benchmarks that need the
// original. It listens on loopback and keeps all it writes in a temporary folder.
// scripts/install-ironic installs it, and serve.py tells of the one change made to it.
package realironic

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// Debian's packages are not seen by any other Python on PATH.
	python  = "/usr/bin/python3"
	timeout = 5 * time.Minute
)

var (
	//go:embed ironic.conf
	settings string
	//go:embed serve.py
	serve string
)

// Config is what differs from one use to the next. The zero value does for fake-hardware nodes.
type Config struct {
	// DeployKernel, DeployRamdisk and Bootloader are URLs, for redfish nodes that name none.
	DeployKernel, DeployRamdisk, Bootloader string
	AutomatedClean                          bool
	// PowerSyncSeconds is 60 by default. A negative value switches polling off.
	PowerSyncSeconds int
	// Extra is more of ironic.conf, with its section headings. It wins over the rest.
	Extra string
}

// Ironic is one process with the API and the conductor.
type Ironic struct {
	URL string
	// Version is the release, such as 21.4.4, and APIVersion its newest, such as 1.82.
	Version, APIVersion string
	PID                 int
	// Startup is the time from the process's start until its conductor was listed, without making the schema.
	Startup time.Duration

	t       testing.TB
	logPath string
	process *os.Process
	exited  chan struct{}
}

// Start returns once the conductor takes nodes. The process ends with the test.
func Start(t testing.TB, config Config) *Ironic {
	t.Helper()
	version, err := exec.CommandContext(t.Context(), python, "-c",
		"from importlib.metadata import version; version('sushy'); print(version('ironic'))").Output()
	if err != nil {
		const lack = "Debian's Ironic is not installed: run scripts/install-ironic"
		require.Empty(t, os.Getenv("CI"), lack)
		t.Skip(lack)
	}
	dir := t.TempDir()
	i := &Ironic{
		t: t, Version: strings.TrimSpace(string(version)), logPath: filepath.Join(dir, "ironic.log"),
		exited: make(chan struct{}),
	}
	files := i.configure(dir, config)

	output, err := i.program("from ironic.cmd import dbsync; dbsync.main()",
		append(files, "create_schema")).CombinedOutput()
	require.NoError(t, err, "make Ironic's schema: %s", output)
	began := time.Now()
	i.launch(i.program(serve, files))
	i.awaitConductor()
	i.Startup = time.Since(began)
	return i
}

// configure serves the folder for boot ISOs, writes the settings, and returns the arguments that name them.
func (i *Ironic) configure(dir string, config Config) (arguments []string) {
	root := filepath.Join(dir, "http")
	require.NoError(i.t, os.Mkdir(root, 0o755))
	files := httptest.NewServer(http.FileServer(http.Dir(root)))
	i.t.Cleanup(files.Close)

	listener, err := new(net.ListenConfig).Listen(i.t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(i.t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	require.NoError(i.t, listener.Close())
	i.URL = fmt.Sprintf("http://127.0.0.1:%d", port)

	config.PowerSyncSeconds = max(cmp.Or(config.PowerSyncSeconds, 60), 0)
	var filled strings.Builder
	require.NoError(i.t, template.Must(template.New("").Parse(settings)).Execute(&filled, struct {
		Config
		Dir, URL, HTTPURL string
		Port              int
	}{config, dir, i.URL, files.URL, port}))
	path := filepath.Join(dir, "ironic.conf")
	require.NoError(i.t, os.WriteFile(path, []byte(filled.String()+"\n"+config.Extra), 0o600))
	return []string{"--config-file", path}
}

// program runs Python. setpriv has it die with a test binary that is killed.
func (i *Ironic) program(script string, arguments []string) *exec.Cmd {
	return exec.CommandContext(i.t.Context(), "setpriv",
		append([]string{"--pdeathsig", "KILL", python, "-c", script}, arguments...)...)
}

func (i *Ironic) launch(command *exec.Cmd) {
	log, err := os.Create(i.logPath)
	require.NoError(i.t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	require.NoError(i.t, command.Start())
	i.process, i.PID = command.Process, command.Process.Pid
	go func() {
		_ = command.Wait() // it only ever ends by a signal or a crash, which the log shows
		close(i.exited)
	}()
	i.t.Cleanup(func() {
		i.Stop()
		if log := i.Log(); i.t.Failed() {
			i.t.Logf("the end of Ironic's log:\n%s", log[max(0, len(log)-8000):])
		}
	})
}

func (i *Ironic) awaitConductor() {
	giveUp := time.After(timeout)
	for !i.listsDrivers() {
		select {
		case <-i.exited:
			i.t.Fatal("Ironic ended while starting")
		case <-giveUp:
			i.t.Fatalf("Ironic is not ready after %s", timeout)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (i *Ironic) listsDrivers() bool {
	request, err := http.NewRequestWithContext(i.t.Context(), http.MethodGet, i.URL+"/v1/drivers", nil)
	require.NoError(i.t, err)
	request.Close = true
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	i.APIVersion = response.Header.Get("X-OpenStack-Ironic-API-Maximum-Version")
	var listed struct{ Drivers []json.RawMessage }
	return json.NewDecoder(response.Body).Decode(&listed) == nil && len(listed.Drivers) > 0
}

// Stop kills the process and waits for it. It is safe to call twice.
func (i *Ironic) Stop() {
	_ = i.process.Kill() // it may have ended already
	<-i.exited
}

// Log returns what Ironic has logged so far.
func (i *Ironic) Log() string {
	log, err := os.ReadFile(i.logPath)
	require.NoError(i.t, err)
	return string(log)
}
