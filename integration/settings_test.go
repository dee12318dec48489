package integration

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestIgnoredSettingsAreToldOncePerChange(t *testing.T) {
	t.Parallel()
	h := startSite(t).addHost(sim.MachineConfig{})
	told := func() int { return len(h.events("setting_ignored")) }
	h.set(object{"/driver_info/vmedia_transport_protocol": "NFS"})
	h.run("manage", "manageable")
	require.Equal(t, 1, told())
	assert.Contains(t, h.lastEvent("setting_ignored"), "vmedia_transport_protocol")
	h.run("provide", "available")
	require.Equal(t, 1, told())

	h.set(object{
		"/driver_info/vmedia_transport_protocol": "HTTP", "/driver_info/redfish_pasword": "a-misplaced-secret",
	})
	h.deployDisk()
	require.Equal(t, 2, told())
	assert.Contains(t, h.lastEvent("setting_ignored"), "redfish_pasword")
	assert.NotContains(t, h.lastEvent("setting_ignored"), "a-misplaced-secret")
}

func TestAMachineSwitchedByHandIsToldOfIgnoredSettings(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	h := s.enrol(machine, object{"driver": "manual-management", "boot_interface": "ipxe", "driver_info": object{}})
	h.addPort()
	h.run("manage", "manageable")
	h.set(object{"/driver_info/cleaning_network": "cleaning"})
	h.ask("provide")
	h.await(func(node) bool { return len(h.events("setting_ignored")) > 0 })
}

func TestTheServicesFlagsReachTheBMC(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)

	// An old BMC: TLS 1.1, and a certificate of its own making with a negative serial number.
	certificateFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	writeCertificate(t, certificateFile, keyFile)
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	require.NoError(t, err)
	const versionAndSerial = "\xa0\x03\x02\x01\x02\x02\x01"
	require.Contains(t, string(certificate.Certificate[0]), versionAndSerial+"\x01")
	der := bytes.Replace(certificate.Certificate[0], []byte(versionAndSerial+"\x01"),
		[]byte(versionAndSerial+"\x81"), 1)
	behind, err := url.Parse(machine.Address())
	require.NoError(t, err)
	bmc := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(behind))
	bmc.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: certificate.PrivateKey}},
		MinVersion:   tls.VersionTLS11, MaxVersion: tls.VersionTLS11,
	}
	bmc.StartTLS()
	defer bmc.Close()

	authority := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	s.serve("--redfish-verify-ca", authority, "--redfish-tls-minimum-version", "1.1",
		"--redfish-auth-type", "basic").start()
	machine.Intercept(func(call sim.Call) sim.Verdict {
		assert.NotContains(t, call.Path, "Sessions")
		return sim.Proceed
	})
	info := machine.DriverInfo()
	h := s.enrol(machine, object{"driver_info": object{
		"redfish_address": bmc.URL, "redfish_username": info["redfish_username"], "redfish_password": bmcPassword,
		"redfish_tls_minimum_version": "1.2",
	}})
	assert.Contains(t, h.run("manage", "enroll").LastError, "TLS is too old", "driver_info wins")
	h.set(object{"/driver_info/redfish_tls_minimum_version": ""})
	h.run("manage", "manageable")
}

func TestTheReadTimeoutCanBeSet(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--bmc-read-timeout", "200ms", "--bmc-retry-time", "100ms").addHost(sim.MachineConfig{})
	h.Intercept(func(call sim.Call) sim.Verdict {
		<-call.Gone
		return sim.Drop
	})
	assert.Contains(t, h.run("manage", "enroll").LastError, "timed out after 200ms")
}

func TestTheIPMITimeoutCanBeSet(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	h := startSite(t, "--ipmi-timeout", "200ms", "--bmc-retry-time", "100ms").addHost(sim.MachineConfig{})
	h = h.enrol(h.Machine, object{
		"name": "silent", "driver": "ipmi", "boot_interface": "ipxe",
		"driver_info": object{"ipmi_address": silent.LocalAddr().String()},
	})
	assert.Contains(t, h.run("manage", "enroll").LastError, "in 200ms")
}
