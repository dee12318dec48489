//go:build metal3

package metal3

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/bmo"
	"unironic/pxe/oci/ocitest"
)

const (
	apiUser, apiPassword           = "metal3", "s3cret-of-the-operator"
	bmcUser, bmcPassword           = "admin", "s3cret-of-the-bmc"
	registryUser, registryPassword = "puller", "s3cret-of-the-registry"
	originPassword                 = "s3cret-of-the-origin"
)

// site is a cluster, the operator, unironic with authentication and TLS, and a simulated rack.
type site struct {
	*bmo.Cluster
	watch    *bmo.Watch
	rack     *sim.Rack
	images   sim.Images
	registry *ocitest.Registry

	operator *bmo.Operator

	unironic    *bmo.Process
	flags       []string
	databaseURL string
	api         *bmo.Client
}

func startSite(t *testing.T) *site {
	certificate := bmo.NewCertificate(t)
	registry := ocitest.New(t, registryUser+":"+registryPassword)
	registryCA, err := os.ReadFile(registry.CAFile)
	require.NoError(t, err)
	certificate.Pool.AppendCertsFromPEM(registryCA)
	rack, err := sim.Start(sim.Config{Username: bmcUser, Password: bmcPassword, TLS: true, RootCAs: certificate.Pool})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	api, inspector, boot, tftp := bmo.FreeAddress(t), bmo.FreeAddress(t), bmo.FreeAddress(t), bmo.FreeAddress(t)
	rack.SetDHCP(sim.DHCP{
		IPXEScript: "http://" + boot + "/boot.ipxe", TFTP: tftp, BIOSLoader: "undionly.kpxe", UEFILoader: "snponly.efi",
	})

	hash, err := bcrypt.GenerateFromPassword([]byte(apiPassword), bcrypt.MinCost)
	require.NoError(t, err)
	auth, loaders := t.TempDir(), t.TempDir()
	for _, service := range []string{"ironic", "ironic-inspector"} {
		bmo.WriteFile(t, filepath.Join(auth, service, "username"), apiUser)
		bmo.WriteFile(t, filepath.Join(auth, service, "password"), apiPassword)
	}
	for _, loader := range []string{"undionly.kpxe", "snponly.efi"} {
		bmo.WriteFile(t, filepath.Join(loaders, loader), "the simulator does not run its loaders")
	}

	login := base64.StdEncoding.EncodeToString([]byte(apiUser + ":" + apiPassword))
	s := &site{
		Cluster: bmo.StartCluster(t, certificate), rack: rack, images: rack.Images(), databaseURL: dbtest.URL(t),
		registry: registry,
		api: bmo.NewClient("https://"+api, certificate, http.Header{
			"Authorization":                  {"Basic " + login},
			"X-Openstack-Ironic-Api-Version": {"latest"},
		}),
	}
	s.flags = []string{
		"serve", "--listen", api, "--inspector-listen", inspector, "--boot-listen", boot, "--tftp-listen", tftp,
		"--tls-cert", certificate.File, "--tls-key", certificate.KeyFile,
		"--htpasswd-file", bmo.WriteFile(t, filepath.Join(auth, "htpasswd"), apiUser+":"+string(hash)+"\n"),
		"--secret-key-file", bmo.WriteFile(t, filepath.Join(auth, "key"), rand.Text()+rand.Text()),
		"--data-dir", t.TempDir(), "--loader-dir", loaders, "--bootloader", s.images.Bootloader.URL,
		"--image-ca-file", registry.CAFile, "--fast-track", "--power-sync-interval", "3s", "--bmc-retry-time", "5s",
	}
	s.operator = bmo.NewOperator(t, s.Cluster,
		"IRONIC_ENDPOINT="+s.api.URL+"/v1/", "IRONIC_INSPECTOR_ENDPOINT=https://"+inspector+"/v1/",
		"IRONIC_CACERT_FILE="+certificate.File, "METAL3_AUTH_ROOT_DIR="+auth,
		"DEPLOY_KERNEL_URL="+s.images.Kernel.URL, "DEPLOY_RAMDISK_URL="+s.images.Ramdisk.URL,
	)
	s.unironic = bmo.NewProcess(t, "unironic")
	s.restartUnironic(t)
	for address, path := range map[string]string{api: "/v1/nodes", inspector: "/v1/introspection/any"} {
		anonymous := bmo.NewClient("https://"+address, certificate, http.Header{})
		require.NoError(t, anonymous.Call(http.StatusUnauthorized, "GET", path, nil))
	}
	s.operator.Restart(t)
	s.watch = bmo.StartWatch(t, s.Cluster)
	return s
}

// restartUnironic ends any earlier run with SIGKILL.
func (s *site) restartUnironic(t *testing.T) {
	s.unironic.Kill()
	s.api.Disconnect()
	s.unironic.Start(t, []string{"UNIRONIC_DATABASE_URL=" + s.databaseURL}, binary, s.flags...)
	s.unironic.Await(t, func() error { return s.api.Call(http.StatusOK, "GET", "/unironic/ready", nil) })
}
