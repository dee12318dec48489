package integration

import (
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// pod is what the containers of ironic-standalone-operator's pod have in common.
type pod struct {
	t                            *testing.T
	root                         string
	apiPort, httpPort, mediaPort string
}

func newPod(t *testing.T) *pod {
	// The path of t.TempDir is too long for a Unix socket below it.
	root, err := os.MkdirTemp("", "pod-") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	p := &pod{t: t, root: root}
	for _, port := range []*string{&p.apiPort, &p.httpPort, &p.mediaPort} {
		_, *port, _ = net.SplitHostPort(freeAddress(t))
	}
	p.path("/shared/html")
	return p
}

// path returns where a file of the image lies under the pod's root, and creates its folder.
func (p *pod) path(file string) string {
	path := filepath.Join(p.root, file)
	require.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (p *pod) write(file string, content []byte) {
	require.NoError(p.t, os.WriteFile(p.path(file), content, 0o644))
}

// container runs the binary by another name, with no arguments and none of our own settings.
func (p *pod) container(name string, variables ...string) *process {
	link := p.path("/bin/" + name)
	if _, err := os.Lstat(link); err != nil {
		require.NoError(p.t, os.Symlink(binary, link))
	}
	container := newProcess(p.t)
	container.prepare = func(command *exec.Cmd) {
		command.Path, command.Args = link, []string{link}
		command.Env = slices.Concat([]string{
			"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "UNIRONIC_IMAGE_ROOT=" + p.root,
			"PROVISIONING_IP=127.0.0.1", "LISTEN_ALL_INTERFACES=false", "IRONIC_LISTEN_PORT=" + p.apiPort,
			"IRONIC_ACCESS_PORT=" + p.apiPort, "HTTP_PORT=" + p.httpPort, "VMEDIA_TLS_PORT=" + p.mediaPort,
		}, variables)
	}
	return container
}

func (p *process) exitCode() int {
	p.launch()
	await.Receive(p.t, p.exited)
	return p.command.ProcessState.ExitCode()
}

func (p *pod) mountCertificate() *x509.CertPool {
	return writeCertificate(p.t, p.path("/certs/ironic/tls.crt"), p.path("/certs/ironic/tls.key"))
}

const behindHTTPD = "IRONIC_REVERSE_PROXY_SETUP=true"

func htpasswdVariable(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	require.NoError(t, err)
	return "IRONIC_HTPASSWD=metal3:" + string(hash)
}

func TestIronicImagePodDeploysWithAuthenticationAndTLS(t *testing.T) {
	t.Parallel()
	p := newPod(t)
	trusted := p.mountCertificate()
	require.NoError(t, os.Symlink("ironic", p.path("/certs/vmedia")))
	s := newSite(t, "", sim.Config{TLS: true, RootCAs: trusted})
	p.write("/certs/ca/bmc/rack.crt", []byte(s.rack.Certificate()))
	downloader := newClient(t, "")
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(s.rack.Certificate()))
	downloader.trust(authority)
	for file, url := range map[string]string{
		"/shared/html/images/ironic-python-agent.kernel":    s.images.Kernel.URL,
		"/shared/html/images/ironic-python-agent.initramfs": s.images.Ramdisk.URL,
		"/shared/html/images/disk.raw":                      s.images.Disk.URL,
		"/templates/uefi_esp_x86_64.img":                    s.images.Bootloader.URL,
		"/templates/uefi_esp_aarch64.img":                   s.images.Bootloader.URL,
	} {
		p.write(file, downloader.expect(200, "GET", url, nil).body)
	}
	s.url = "https://127.0.0.1:" + p.apiPort
	s.trust(trusted)

	ironic := p.container("runironic", behindHTTPD, "IRONIC_PRIVATE_PORT=unix", "IRONIC_KERNEL_PARAMS=console=ttyS0",
		"IRONIC_RAMDISK_SSH_KEY=ssh-ed25519 AAAA me", "IRONIC_IPA_DEBUG=1", "OS_IPMI__PASSWORD=s3cret-option",
		"WEBSERVER_CACERT_FILE="+p.path("/certs/ironic/tls.crt"), "IRONIC_IPA_COLLECTORS=default,lldp",
		"OS_UNIRONIC__CONDUCTOR_NAME=by-option")
	ironic.launch()
	ironic.awaitOutput("the httpd container has not handed over")
	_, err := s.try("GET", "/v1", nil)
	require.Error(t, err, "the API is closed until httpd has told of its password file")
	assert.Equal(t, 1, p.container("ironic-liveness", behindHTTPD).exitCode())
	httpd := p.container("runhttpd", behindHTTPD, htpasswdVariable(t)).start()
	ironic.awaitOutput(`"message":"ready"`)
	assert.Contains(t, ironic.output.String(), `"variable":"IRONIC_IPA_DEBUG"`)
	assert.Contains(t, ironic.output.String(), `"variable":"OS_IPMI__PASSWORD"`)
	assert.NotContains(t, ironic.output.String(), "s3cret-option")

	for _, name := range []string{
		"ironic-liveness", "ironic-readiness", "rundatabase-upgrade", "runonline-data-migrations",
	} {
		assert.Zero(t, p.container(name, behindHTTPD).exitCode(), name)
	}
	files := newClient(t, "http://127.0.0.1:"+p.httpPort)
	s.expect(200, "HEAD", "/v1", nil)
	files.expect(200, "HEAD", "/images/ironic-python-agent.kernel", nil)
	files.expect(200, "GET", "/images", nil)
	files.expect(404, "GET", "/images/disk.raw", nil)
	s.expect(200, "GET", "/images/disk.raw", nil)
	s.expect(401, "GET", "/v1/nodes", nil)

	s.user, s.password = "metal3", "open sesame"
	h := s.addHost(sim.MachineConfig{})
	h.set(object{"/driver_info/redfish_verify_ca": true})
	h.run("manage", "manageable")
	s.expect(200, "GET", "/v1/conductors/by-option", nil)
	h.set(object{"/inspect_interface": "agent"})
	h.run("inspect", "manageable")
	assert.Contains(t, string(s.expect(200, "GET", h.path("/inventory"), nil).body), `["default","lldp"]`)
	h.run("provide", "available")
	machine := h.Snapshot()
	assert.Equal(t, 1, machine.Erases)
	assert.Contains(t, machine.CD, "https://127.0.0.1:"+p.mediaPort+"/")
	assert.Contains(t, machine.KernelLine, "console=ttyS0")
	assert.Contains(t, machine.KernelLine, "ssh-ed25519 AAAA me")
	h.images.Disk.URL = s.url + "/images/disk.raw"
	h.deployDisk()

	httpd.stop()
	s.trust(p.mountCertificate())
	s.user = ""
	await.Until(t, func() error {
		_, err := s.check(401, "POST", "/v1/nodes", nil)
		return err
	})
}

func TestIronicImageNeverListensWithoutItsAuthentication(t *testing.T) {
	t.Parallel()
	for cause, variables := range map[string][]string{
		"IRONIC_HTPASSWD is empty":    {"IRONIC_HTPASSWD="},
		"httpd container has not":     {behindHTTPD, "IRONIC_IP_WAIT_TIMEOUT=1"},
		"there is no IRONIC_HTPASSWD": {"OS_DEFAULT__AUTH_STRATEGY=http_basic"},
		"only http_basic":             {"OS_DEFAULT__AUTH_STRATEGY=keystone"},
		"set UNIRONIC_DATABASE_URL":   {"IRONIC_EXPOSE_JSON_RPC=true"},
	} {
		assert.Contains(t, newPod(t).container("runironic", variables...).refusal(), cause)
	}
	misnamed := newPod(t)
	misnamed.write("/auth/ironic/IRONIC_HTPASSWD", []byte("metal3:hash"))
	for _, name := range []string{"runironic", "runhttpd"} {
		assert.Contains(t, misnamed.container(name).refusal(), "authentication is configured")
	}
}

func TestIronicImageDefaultsGiveWayToOurVariables(t *testing.T) {
	t.Parallel()
	assert.Contains(t, newPod(t).container("runironic", "UNIRONIC_LISTEN=no-port").refusal(), "--listen")
}

func TestIronicImageSidecarsStayUp(t *testing.T) {
	t.Parallel()
	p := newPod(t)
	for _, name := range []string{"runlogwatch.sh", "runironic-networking", "runironic-exporter"} {
		sidecar := p.container(name, "FLASK_RUN_HOST=127.0.0.1", "FLASK_RUN_PORT="+p.httpPort)
		sidecar.launch()
		sidecar.awaitOutput("unironic")
		defer func() { assert.True(t, sidecar.running(), name) }()
	}
	exporter := newClient(t, "http://127.0.0.1:"+p.httpPort)
	await.Until(t, func() error {
		_, err := exporter.check(200, "GET", "/metrics", nil)
		return err
	})
}
