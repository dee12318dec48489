package integration

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/pxe/oci/ocitest"
)

func TestAContainerIsInstalledOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	const password = "the-registrys-password"
	registry := ocitest.New(t, "robot:"+password)
	certificate, err := os.ReadFile(registry.CAFile)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	s := newSite(t, dbtest.URL(t), sim.Config{RootCAs: trusted}, "--image-ca-file", registry.CAFile)
	s.front().start()
	first := s.conductor("first").start()
	h := s.availableHost(sim.MachineConfig{})

	// This is what metal3's operator sends: it names no deploy interface.
	image := registry.Push("os:1", ocitest.Image{Data: []byte("a layer"), Arch: "amd64", Container: true})
	h.set(object{"/instance_info": object{
		"image_source": image, "image_pull_secret": "robot:" + password,
		"bootc_authorized_keys": "ssh-ed25519 AAAA me\n", "bootc_tpm2_luks": true,
	}})
	h.fault(sim.Faults{HangingStep: "execute_bootc_install"})
	h.ask("active", object{"configdrive": object{"user_data": "mine"}})
	h.awaitStep("deploy.execute_bootc_install")
	s.killConductor(first)
	s.conductor("second").start()
	h.fault(sim.Faults{})
	h.settle("active")

	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(t, 1, machine.ImageWrites)
	assert.Equal(t, sim.ContainerInstall{Image: image, AuthorizedKeys: "ssh-ed25519 AAAA me\n", TPM2LUKS: true},
		machine.Installed.Container)
	assert.Equal(t, "mine", machine.Installed.ConfigDrive["openstack/latest/user_data"])

	h.set(object{"/instance_info/deploy_interface": "bootc", "/instance_info/image_pull_secret": "robot:no" + password})
	failure := h.run("rebuild", "deploy failed").LastError
	assert.Contains(t, failure, "401")
	assert.NotContains(t, failure+h.lastEvent("container_image_unchecked"), password)
	assert.Equal(t, 1, h.Snapshot().ImageWrites)
}

func TestTheAgentFetchesTheImageThroughTheNodesProxy(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	var fetched atomic.Int32
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
		if _, password, _ := login.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		fetched.Add(1)
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	h := s.availableHost(sim.MachineConfig{})
	h.useDisk()
	address := strings.TrimPrefix(proxy.URL, "http://")
	h.set(object{"/driver_info/image_http_proxy": "me:right@" + address, "/driver_info/image_no_proxy": "*.example"})
	assert.Contains(t, string(h.expect(200, "GET", h.path("/validate"), nil).body), "image_no_proxy")
	h.set(object{"/driver_info/image_no_proxy": ".example"})
	h.deployDisk()
	assert.EqualValues(t, 1, fetched.Load())
}
